// Package outagetest holds tests that break one part of a deployment in the
// middle of a sale. The replicas are processes of the built program, and the
// databases and lock services are real.
//
// Each sale is a drill, and ends with the same checks: no promise broken,
// exactly the stock sold, the same orders in the database, a clean audit, a
// short log with no secret in it, and replicas that were never restarted.
//
// No fault depends on timing. A trigger stops the transaction that takes the
// stock below half, and the test strikes while that transaction waits.
package outagetest
