// Package clienttest tests the server through its clients: subscribers, the
// console and GraphiQL in a real browser, and the Apollo example on Node.
//
// `make clients` installs the browser and the npm packages.
package clienttest
