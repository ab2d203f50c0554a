package main

import (
	"strings"
	"testing"

	"github.com/voucherd/voucherd/internal/cli"
)

func TestReferenceNamesTheVariablesThatTheCommandsRead(t *testing.T) {
	for _, command := range cli.Model().Children {
		var help strings.Builder
		cli.Run(t.Context(), []string{command.Name, "--help"}, &help, &help)
		for _, flag := range command.Flags {
			if len(flag.Envs) != 1 || !flag.Hidden && !strings.Contains(help.String(), "($"+flag.Envs[0]+")") {
				t.Errorf("%s --%s: the reference has %q, and --help says:\n%s", command.Name, flag.Name, flag.Envs, &help)
			}
		}
	}
}
