package service

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"entgo.io/ent/dialect/sql"
)

// maxPage is the most items that a list returns at once.
const maxPage = 100

// PageRequest asks for the First items after a cursor.
type PageRequest struct {
	First int
	After *string
}

// Page is part of a list.
type Page[Item any] struct {
	Nodes    []*Item
	PageInfo PageInfo
}

// PageInfo says where a page ends.
type PageInfo struct {
	HasNextPage bool
	EndCursor   *string
}

// A place is a position in a list that is sorted by time and then by id. The
// zero place is the start.
type place struct {
	at time.Time
	id string
}

func (p place) cursor() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(p.at.UnixMicro(), 10) + " " + p.id))
}

func (v *validation) pageSize(first int) {
	if first < 0 || first > maxPage {
		v.fail("first", "must be from 0 to %d, not %d", maxPage, first)
	}
}

// page returns the place at which a page starts, in a list whose ids satisfy isID.
func (v *validation) page(request PageRequest, isID func(string) bool) place {
	v.pageSize(request.First)
	if request.After == nil || *request.After == "" {
		return place{}
	}
	text, _ := base64.RawURLEncoding.DecodeString(strings.TrimSpace(*request.After))
	digits, id, _ := strings.Cut(string(text), " ")
	micros, err := strconv.ParseUint(digits, 10, 57) // up to the year 6500
	if err != nil || !isID(id) {
		v.fail("after", "must be the endCursor of an earlier page of this list")
	}
	return place{at: time.UnixMicro(int64(micros)).UTC(), id: id}
}

// newestFirst sorts a query by a time column and starts it after p.
func (p place) newestFirst(column string) func(*sql.Selector) {
	return p.sorted(column, sql.Desc, sql.CompositeLT)
}

// oldestFirst is newestFirst the other way round.
func (p place) oldestFirst(column string) func(*sql.Selector) {
	return p.sorted(column, sql.Asc, sql.CompositeGT)
}

func (p place) sorted(column string, direction func(string) string, beyond func([]string, ...any) *sql.Predicate) func(*sql.Selector) {
	return func(s *sql.Selector) {
		s.OrderBy(direction(s.C(column)), direction(s.C("id")))
		if p.id != "" {
			s.Where(beyond([]string{s.C(column), s.C("id")}, p.at, p.id))
		}
	}
}

// cut makes a page of items that were read with a limit of first+1.
func cut[Item any](items []*Item, first int, placeOf func(*Item) place) Page[Item] {
	page := Page[Item]{Nodes: items[:min(first, len(items))], PageInfo: PageInfo{HasNextPage: len(items) > first}}
	if n := len(page.Nodes); n > 0 {
		page.PageInfo.EndCursor = new(placeOf(page.Nodes[n-1]).cursor())
	}
	return page
}

// eachStatus reads a page for the wanted status or, if that is nil, for each.
// Every list's index starts with the status, which spares a sale the upkeep of
// a second index without it. The caller merges the pages by id, since ids sort
// like their times.
func eachStatus[Status any, Row any](wanted *Status, all []Status, read func(Status) ([]Row, error)) ([]Row, error) {
	if wanted != nil {
		return read(*wanted)
	}
	var rows []Row
	for _, status := range all {
		page, err := read(status)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	return rows, nil
}
