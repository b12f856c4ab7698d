package cli_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/killchain/killchain/internal/cli"
	"github.com/killchain/killchain/internal/probe/probetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"app":      appMain,
		"pipeline": probetest.Main,
		"reporter": reporterMain,
		"killchain": func() {
			os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
		},
	})
}

type scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string)

// runScripts runs testdata/DIR/*.txtar with the given commands and "exits".
func runScripts(t *testing.T, dir string, commands scriptCommands) {
	t.Helper()
	if commands == nil {
		commands = scriptCommands{}
	}
	commands["exits"] = exits
	// A script has no home, and would compile the PDF parser anew for each command.
	shareCache := func(env *testscript.Env) error {
		if cache, err := os.UserCacheDir(); err == nil {
			env.Setenv("XDG_CACHE_HOME", cache)
		}
		return nil
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/" + dir, Cmds: commands, Setup: shareCache, RequireExplicitExec: true})
}

// exits is "exits STATUS PROGRAM ARG...": exec, with an exact exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if e, ok := errors.AsType[*exec.ExitError](err); ok {
		got = e.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func TestUsage(t *testing.T) { runScripts(t, "usage", nil) }

func TestGettingStarted(t *testing.T) { runScripts(t, "start", nil) }
