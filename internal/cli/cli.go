// Package cli is the command line: one file per command, entered through [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/killchain/killchain/internal/render/terminal"
	"github.com/killchain/killchain/internal/version"
)

// Exit statuses. Scripts depend on them.
const (
	exitDone         = 0
	exitFinding      = 1
	exitFailure      = 2
	exitInconclusive = 3
)

// An exitError ends a command with a status other than exitFailure, or with
// no message when the command has already said why.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exit returns an error that makes [Main] print err, if any, and return status.
func exit(status int, err error) error { return &exitError{status, err} }

// Main runs one command and returns its exit status. The first interrupt
// cancels the command's context; a second one ends the process.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitDone
	}
	if _, rest, unknown := root.Find(args); unknown != nil {
		err = unknownCommand(root, rest)
	}
	status := exitFailure
	if e, ok := errors.AsType[*exitError](err); ok {
		status, err = e.status, e.err
	}
	if err != nil {
		fmt.Fprintln(stderr, "killchain:", terminal.Text(err.Error()))
	}
	return status
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "killchain",
		Short: "Show where a prompt injection stops in an LLM agent pipeline",
		Long: `killchain plants a harmless canary token in what an agent reads and follows it
through four stages: Exposed, Persisted, Relayed, Executed.

Start with "killchain run": it needs no key and no network.

Exit status: 0 done, 1 a finding, 2 bad usage or a failure, 3 inconclusive.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(commands()...)
	return root
}
