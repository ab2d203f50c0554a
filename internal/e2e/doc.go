// Package e2e tests voucherd as its users meet it: two replicas, started in
// this process on real databases and lock servers, and driven over HTTP.
//
// Most tests share one pair of replicas for each set-up, and keep apart by
// having vouchers and users of their own. A test that needs its own flags, or
// that reads or damages a whole database, starts a private pair.
//
// The model test has a fixed seed. To search further:
//
//	go test ./internal/e2e -run RandomOperations -model.seed=7 -model.steps=2000
package e2e
