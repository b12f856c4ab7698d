//go:build unix

package document

import (
	"os/exec"
	"syscall"
)

// killWithChildren makes a cancelled command take what it started with it.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
