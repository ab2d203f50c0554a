// Package access describes who is calling and which roles they hold.
package access

import (
	"fmt"
	"strings"
)

// Roles is a set of staff and service roles. A buyer has none.
type Roles uint8

// The roles. An admin may do all that the others may.
const (
	Admin Roles = 1 << iota
	Support
	Cashier
	Payments
	// Drill marks a rehearsal's buyer, who may see rehearsal vouchers and nothing more.
	Drill
)

// Staff is every role that serves other people's orders.
const Staff = Admin | Support | Cashier | Payments

var roleNames = [...]string{"admin", "support", "cashier", "payments", "drill"}

// ParseRole returns the role with the given name, in any letter case.
func ParseRole(name string) (Roles, error) {
	for i, known := range roleNames {
		if strings.EqualFold(strings.TrimSpace(name), known) {
			return 1 << i, nil
		}
	}
	return 0, fmt.Errorf("unknown role %q: use one of %s", name, strings.Join(roleNames[:], ", "))
}

// Names lists the roles in the set.
func (r Roles) Names() []string {
	var names []string
	for i, name := range roleNames {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// A Caller is the verified sender of a request. The zero Caller is anonymous.
type Caller struct {
	// ID is the user's id, compared exactly.
	ID    string
	Roles Roles
	// Shop is the shop whose codes a cashier may see.
	Shop string
}

// SignedIn reports whether the caller is a known user.
func (c Caller) SignedIn() bool { return c.ID != "" }

// Has reports whether the caller is an admin or holds any of the roles.
func (c Caller) Has(roles Roles) bool { return c.Roles&(roles|Admin) != 0 }
