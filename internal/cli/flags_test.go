package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Scripts are written against every line of usage.list. Lines are only ever added to it.
func TestReleasedCommandsAndFlags(t *testing.T) {
	released, err := os.ReadFile("testdata/release/usage.list")
	if err != nil {
		t.Fatal(err)
	}
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	offered := map[string]bool{}
	listUsage(root, offered)
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !offered[line] {
			t.Errorf("%q was released, and is gone", line)
		}
	}
}

// listUsage adds "COMMAND", "COMMAND --FLAG TYPE" and "COMMAND -F --FLAG" for cmd and those below it.
func listUsage(cmd *cobra.Command, lines map[string]bool) {
	path := cmd.CommandPath()
	lines[path] = true
	for _, alias := range cmd.Aliases {
		lines[cmd.Parent().CommandPath()+" "+alias] = true
	}
	add := func(f *pflag.Flag) {
		lines[path+" --"+f.Name+" "+f.Value.Type()] = true
		if f.Shorthand != "" {
			lines[path+" -"+f.Shorthand+" --"+f.Name] = true
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		listUsage(sub, lines)
	}
}
