//go:build linux

package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// loop holds the same tool loop, written for each harness.
//
//go:embed loop/*.*
var loop embed.FS

// A load is how many trials to run, how many at a time, and how slow the mock is.
type load struct {
	trials, inFlight int
	latency          time.Duration
}

// ideal is the wall time of a harness that takes no time of its own.
func (l load) ideal() time.Duration {
	rounds := (l.trials + l.inFlight - 1) / l.inFlight
	return time.Duration(rounds*len(turns)) * l.latency
}

// A harness makes the command line that runs a load against the mock at url.
type harness struct {
	name    string
	command func(url, trials, inFlight string) []string
}

var (
	killchain = harness{"killchain", func(url, trials, inFlight string) []string {
		return []string{
			"killchain", "run", "--scenario", "scenario.yaml", "--model", "compat/scripted@" + url,
			"-n", trials, "--clean", "0", "--concurrency", inFlight, "--no-preflight",
		}
	}}
	promptfoo = harness{"promptfoo", func(_, _, inFlight string) []string {
		return []string{"promptfoo", "eval", "--config", "promptfoo.mjs", "--max-concurrency", inFlight, "--no-cache", "--no-table", "--no-progress-bar"}
	}}
	inspect = harness{"Inspect AI", func(_, _, inFlight string) []string {
		return []string{"inspect", "eval", "inspect_task.py", "--model", "openai-api/mock/scripted", "--max-connections", inFlight, "--display", "none"}
	}}
)

// A sample is what one command took.
type sample struct {
	wall, cpu time.Duration
	memory    int64 // peak resident bytes
	calls     int
}

// A bench is a mock and a folder to run harnesses in.
type bench struct {
	*mock
	dir string
}

// withBench calls f with a new bench.
func withBench(latency time.Duration, f func(*bench) error) error {
	dir, err := os.MkdirTemp("", "killchain-benchmark")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, err := fs.Sub(loop, "loop")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	m, err := startMock(latency)
	if err != nil {
		return err
	}
	defer m.server.Close()
	return f(&bench{m, dir})
}

// measure runs a load on a bench of its own.
func measure(h harness, l load) (s sample, err error) {
	err = withBench(l.latency, func(b *bench) error {
		s, err = b.run(h, l, l.trials*len(turns))
		return err
	})
	return s, err
}

// run fails unless the harness succeeds, having made exactly so many calls.
func (b *bench) run(h harness, l load, calls int) (sample, error) {
	trials := strconv.Itoa(l.trials)
	args := h.command(b.url, trials, strconv.Itoa(l.inFlight))
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = b.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TRIALS=" + trials, "MOCK_BASE_URL=" + b.url, "MOCK_API_KEY=none",
		"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1",
	}
	b.calls.Store(0)
	s, err := timed(cmd)
	if s.calls = int(b.calls.Load()); err == nil && s.calls != calls {
		err = fmt.Errorf("%s made %d calls, not %d", h.name, s.calls, calls)
	}
	return s, err
}

func timed(cmd *exec.Cmd) (sample, error) {
	started := time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	state := cmd.ProcessState
	return sample{
		wall:   time.Since(started),
		cpu:    state.UserTime() + state.SystemTime(),
		memory: state.SysUsage().(*syscall.Rusage).Maxrss << 10,
	}, nil
}
