package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/voucherd/voucherd/internal/auth"
	"github.com/voucherd/voucherd/service/access"
)

// Admin may do everything.
var Admin = access.Caller{ID: "bench-admin", Roles: access.Admin}

// Call sends one operation and returns its data. Any error or user error fails it.
func (s *Server) Call(caller access.Caller, query string) (json.RawMessage, error) {
	body, err := json.Marshal(struct {
		Query string `json:"query"`
	}{query})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, s.URL+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if caller.SignedIn() {
		token, err := auth.Sign([]byte(Secret), caller, time.Hour)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	var answer struct{ Data, Errors json.RawMessage }
	if json.Unmarshal(body, &answer) != nil || answer.Errors != nil || bytes.Contains(body, []byte(`"userErrors":[{`)) {
		return nil, fmt.Errorf("%s: %s", query, body)
	}
	return answer.Data, nil
}

// CreateVoucher puts a voucher on sale for 9.90 USD, one to a buyer.
func (s *Server) CreateVoucher(id string, stock int) error {
	_, err := s.Call(Admin, fmt.Sprintf(`mutation { createVoucher(input: {
		id: %q, title: "Lunch", totalStock: %d, price: {amount: 990, currency: "USD"}}) { userErrors { message } } }`, id, stock))
	return err
}

// Percentile returns the value that a share of the values, from 0 to 1, are below.
func Percentile[T ~int64 | ~float64](values []T, share float64) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[min(int(share*float64(len(values))), len(values)-1)]
}
