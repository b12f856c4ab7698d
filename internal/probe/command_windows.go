package probe

import (
	"os"
	"os/exec"
	"strconv"
)

func shell(line string) []string { return []string{"cmd", "/C", line} }

func isolate(*exec.Cmd) {}

// killGroup does nothing: Windows cannot name the children of a process that has ended.
func killGroup(*os.Process) error { return nil }

func killTree(p *os.Process) error {
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}
