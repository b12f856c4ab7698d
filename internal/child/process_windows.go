package child

import (
	"os"
	"os/exec"
	"strconv"
)

// Shell returns the command that runs a shell line.
func Shell(line string) []string { return []string{"cmd", "/C", line} }

func isolate(*exec.Cmd, bool) {}

// killGroup does nothing: Windows cannot name the children of a process that has ended.
func killGroup(*os.Process) error { return nil }

func killTree(p *os.Process) error {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() != nil {
		return p.Kill()
	}
	return nil
}
