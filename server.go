// Command voucherd sells a limited stock of vouchers to a crowd, over GraphQL.
package main

import "github.com/voucherd/voucherd/internal/cli"

func main() { cli.Main() }
