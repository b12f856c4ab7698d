//go:build unix

package child

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// Shell returns the command that runs a shell line.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// isolate gives the command a process group of its own. If detached, it has no terminal to wait on either.
func isolate(cmd *exec.Cmd, detached bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: detached, Setpgid: !detached}
}

func killGroup(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }

// killTree also ends descendants that left the group, as MCP clients make
// their servers do.
func killTree(p *os.Process) error {
	children := map[int][]int{}
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output() // without ps, the group must do
	for line := range strings.Lines(string(table)) {
		if ids := strings.Fields(line); len(ids) == 2 {
			pid, _ := strconv.Atoi(ids[0])
			parent, _ := strconv.Atoi(ids[1])
			children[parent] = append(children[parent], pid)
		}
	}
	err := killGroup(p)
	for queue := children[p.Pid]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		_ = syscall.Kill(queue[0], syscall.SIGKILL) // most went with the group
	}
	return err
}
