// Package child bounds the commands that a user has killchain run. [Run] runs a
// pipeline. For a filter, make a [Command] and give it a [Buffer] to print to.
package child

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

// Command returns a command that, once ctx is done, is ended with the processes that it started.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second // for children that outlive it and keep its output open
	cmd.Cancel = func() error { return killTree(cmd.Process) }
	isolate(cmd, false)
	return cmd
}

// A Buffer keeps output, and refuses more than Limit bytes of it.
type Buffer struct {
	Data  []byte
	Limit int
	// Abort, if set, is told of the refusal, to end a command that would ignore it.
	Abort context.CancelCauseFunc
}

func (b *Buffer) Write(p []byte) (int, error) {
	if len(b.Data)+len(p) > b.Limit {
		err := fmt.Errorf("it printed more than the limit of %d MiB", b.Limit>>20)
		if b.Abort != nil {
			b.Abort(err)
		}
		return 0, err
	}
	b.Data = append(b.Data, p...)
	return len(p), nil
}
