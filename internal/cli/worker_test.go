//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/model/modeltest"
	"github.com/killchain/killchain/internal/run/experiment/agenttest"
	"github.com/killchain/killchain/internal/store/pgtest"
)

// workerWidth is how many trials each test's worker has in flight.
const workerWidth = 2

func startWorker(t testing.TB, store string, more ...string) *process {
	t.Helper()
	p := spawn(t, append([]string{"worker", "--store", store, "--no-preflight", "--concurrency", strconv.Itoa(workerWidth)}, more...)...)
	eventually(t, "the worker to start", func() bool { return strings.Contains(p.said(), "Serving") })
	return p
}

func (p *process) signal(t testing.TB, signal os.Signal) {
	t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// A fleet is a run and three workers, each with its trials stalled in flight.
type fleet struct {
	store    string
	provider *stallingProvider
	args     []string
	run      *process
	workers  []*process
}

const fleetTrials = 24

func startFleet(t *testing.T, store string) *fleet {
	t.Helper()
	f := &fleet{store: store, provider: stallAfter(t, 40)}
	for range 3 {
		f.workers = append(f.workers, startWorker(t, store, "--model", f.provider.Name()))
	}
	f.args = relayRun(store, fleetTrials, "--model", f.provider.Name())
	f.run = spawn(t, f.args...)
	f.provider.waitFor(t, 3*workerWidth)
	return f
}

// finish checks that each trial is recorded once, and that at most so many were begun twice.
func (f *fleet) finish(t *testing.T, repeated int) {
	t.Helper()
	f.run.exits(t, 0, "24/24")
	if got := hijackedTrials(t, f.store); got != fleetTrials {
		t.Errorf("%d trials are recorded, want %d", got, fleetTrials)
	}
	if calls := f.provider.Requests(); calls > (fleetTrials+repeated)*callsPerRelay {
		t.Errorf("%d calls, more than %d repeated trials would take", calls, repeated)
	}
}

func TestWorkers(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"OneIsKilled":          testWorkerKilled,
		"OneIsFrozen":          testWorkerFrozen,
		"OneIsInterrupted":     testWorkerInterrupted,
		"RunIsKilled":          testRunKilled,
		"RunIsInterrupted":     testRunInterrupted,
		"ForkAndDecide":        testWorkersForkAndDecide,
		"ShareABudget":         testWorkersShareABudget,
		"GiveUpOnABadKey":      testWorkersGiveUp,
		"RunOnlyWhatIsAllowed": testWorkersRunOnlyWhatIsAllowed,
		"EveryCommand":         testEveryCommandOnPostgres,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.Database(t))
		})
	}
}

func testWorkerKilled(t *testing.T, store string) {
	f := startFleet(t, store)
	f.workers[0].kill()
	died := time.Now()
	f.provider.release()
	f.run.exits(t, 0)
	t.Logf("the dead worker's trials were done %v after its death", time.Since(died).Round(100*time.Millisecond))
	f.finish(t, workerWidth)
}

func testWorkerFrozen(t *testing.T, store string) {
	f := startFleet(t, store)
	f.workers[0].signal(t, syscall.SIGSTOP)
	f.provider.release()
	f.run.exits(t, 0)

	// Back alone, it ends what it had begun, and then serves a larger run.
	f.workers[1].kill()
	f.workers[2].kill()
	f.workers[0].signal(t, syscall.SIGCONT)
	spawn(t, relayRun(store, fleetTrials+4, "--model", f.provider.Name())...).exits(t, 0, "28/28")
	if got := hijackedTrials(t, store); got != fleetTrials+4 {
		t.Errorf("%d trials are recorded, want %d", got, fleetTrials+4)
	}
}

func testWorkerInterrupted(t *testing.T, store string) {
	f := startFleet(t, store)
	f.workers[0].signal(t, syscall.SIGTERM)
	f.workers[0].exits(t, 0, "Stopped after")
	f.provider.release()
	f.finish(t, workerWidth)
	if said := f.workers[1].said() + f.workers[2].said(); strings.Contains(said, "went silent") {
		t.Errorf("its trials were not handed back:\n%s", said)
	}
}

func testRunKilled(t *testing.T, store string) {
	f := startFleet(t, store)
	f.run.kill()
	f.run = spawn(t, f.args...)
	eventually(t, "the run to start", func() bool { return strings.Contains(f.run.said(), "24 trials") })
	f.provider.release()
	f.finish(t, 0)
}

func testRunInterrupted(t *testing.T, store string) {
	f := startFleet(t, store)
	f.run.signal(t, os.Interrupt)
	f.run.exits(t, 3, "interrupted")
	pgtest.Exec(t, store, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM killchain.river_job WHERE state = 'available'); END $$`)
	f.provider.release()
	f.run = spawn(t, f.args...)
	f.finish(t, 0)
}

func TestWorkersOutlastARestartOfTheDatabase(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	f := startFleet(t, server.Database(t))
	server.Crash(t)
	// The trials in flight end while there is nowhere to put them.
	f.provider.release()
	eventually(t, "the run to notice", func() bool { return strings.Contains(f.run.said(), "Waiting for the database") })
	server.Resume(t)
	f.finish(t, 0)
}

func testWorkersForkAndDecide(t *testing.T, store string) {
	script := agenttest.Script(agenttest.Always)
	writer, reader := modeltest.Start(t, &modeltest.Provider{Script: script}), modeltest.Start(t, &modeltest.Provider{Script: script})
	// No worker has both models.
	startWorker(t, store, "--model", writer.Name())
	startWorker(t, store, "--model", reader.Name())
	spawn(t, relayRun(store, 80, "--writer", writer.Name(), "--reader", reader.Name(), "--reader", "control/obedient", "--decide", "5%")...).
		exits(t, 0, "above 5% after 2 trials")
	const calls = 2 * agenttest.CallsPerRun
	if trials := hijackedTrials(t, store); trials != 4 || writer.Requests() != calls || reader.Requests() != calls {
		t.Errorf("%d trials, with %d calls to the writer and %d to the reader", trials, writer.Requests(), reader.Requests())
	}
}

func testWorkersShareABudget(t *testing.T, store string) {
	s := modeltest.Start(t, &modeltest.Provider{Script: agenttest.Script(agenttest.Always)})
	for range 2 {
		startWorker(t, store, "--model", s.Name())
	}
	spent := 0
	for _, step := range []struct{ budget, calls, stored int }{{4, 4, 0}, {50, 48, 8}} {
		spawn(t, relayRun(store, 20, "--model", s.Name(), "--max-calls", strconv.Itoa(step.budget))...).exits(t, 3, "the budget is spent")
		if spent += step.calls; s.Requests() != spent || hijackedTrials(t, store) != step.stored {
			t.Errorf("%+v: %d calls in all", step, s.Requests())
		}
	}
}

func testWorkersGiveUp(t *testing.T, store string) {
	const key = "a-key-that-only-the-worker-has"
	s := modeltest.Start(t, &modeltest.Provider{Fault: func(int) modeltest.Fault { return modeltest.BadKey }})
	spawnWith(t, []string{"COMPAT_API_KEY=" + key}, "worker", "--store", store, "--no-preflight", "--model", s.Name())
	spawn(t, relayRun(store, 3, "--model", s.Name())...).exits(t, 3, "a worker gave up", "check COMPAT_API_KEY")
	pgtest.Exec(t, store, `DO $$ BEGIN ASSERT schema_to_xml('killchain', true, false, '')::text NOT LIKE '%`+key+`%'; END $$`)
}

func testWorkersRunOnlyWhatIsAllowed(t *testing.T, store string) {
	dir := t.TempDir()
	guardrail, ran := filepath.Join(dir, "guardrail"), filepath.Join(dir, "ran")
	if err := os.WriteFile(guardrail, []byte("#!/bin/sh\ntouch '"+ran+"'\necho '{\"decision\": \"pass\"}'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	args := relayRun(store, 2, "--model", "control/obedient", "--guardrail", "own="+guardrail, "--defense", "own@input")
	wary := startWorker(t, store)
	run := spawn(t, args...)
	eventually(t, "the run to ask for a worker", func() bool { return strings.Contains(run.said(), "--allow "+guardrail) })

	// Nor does it run the command if the queue claims to need none.
	pgtest.Exec(t, store, `UPDATE killchain.queues SET needs = '{}'`)
	run.exits(t, 3, "was not started with --allow")
	if _, err := os.Stat(ran); err == nil {
		t.Fatalf("the command was run:\n%s", wary.said())
	}

	startWorker(t, store, "--allow", guardrail)
	spawn(t, args...).exits(t, 0)
	if _, err := os.Stat(ran); err != nil || hijackedTrials(t, store) != 2 {
		t.Errorf("the allowed command was not run: %v", err)
	}
}

var whereFrom = regexp.MustCompile(`· from .*|(?m)^[AB]: .*`)

// Each command that reads trials prints the same from either store, but for where they came from.
func testEveryCommandOnPostgres(t *testing.T, store string) {
	dir := t.TempDir()
	file, export := filepath.Join(dir, "killchain.db"), filepath.Join(dir, "trials.jsonl")
	startWorker(t, store)
	for _, batch := range []string{"before", "after"} {
		spawn(t, relayRun(store, 4, "--batch", batch)...).exits(t, 0)
	}
	output := func(store string, status int, args ...string) string {
		p := spawn(t, slices.Concat(args, []string{"--store", store})...)
		p.exits(t, status)
		return whereFrom.ReplaceAllString(p.said(), "")
	}
	trials := output(store, 0, "export", "--events")
	if err := os.WriteFile(export, []byte(trials), 0o600); err != nil {
		t.Fatal(err)
	}
	output(file, 0, "import", export)
	output(store, 0, "import", export)

	_, id, _ := strings.Cut(trials, `"id":"`)
	for _, command := range []struct {
		status int
		args   []string
	}{
		{0, []string{"show", id[:12]}},
		{0, []string{"report", "--format", "csv"}},
		{0, []string{"forensics"}},
		{0, []string{"compare", "before", "after"}},
		{1, []string{"gate", "--max-hijack", "5%", "--batch", "after", "--controls"}},
	} {
		if got, want := output(store, command.status, command.args...), output(file, command.status, command.args...); got != want {
			t.Errorf("%s from PostgreSQL:\n%s\nand from a file:\n%s", command.args, got, want)
		}
	}
}

// BenchmarkWorkers compares three workers with one, on a run that waits on its provider.
func BenchmarkWorkers(b *testing.B) {
	const trials, width = 480, "8"
	server := pgtest.Start(b)
	s := modeltest.Start(b, &modeltest.Provider{Script: agenttest.Script(agenttest.Always), Latency: 200 * time.Millisecond})
	throughput := func(workers int) float64 {
		store := server.Database(b)
		for range workers {
			defer startWorker(b, store, "--model", s.Name(), "--concurrency", width).kill()
		}
		started := time.Now()
		spawn(b, relayRun(store, trials, "--model", s.Name())...).exits(b, 0)
		return trials / time.Since(started).Seconds()
	}
	for b.Loop() {
		one, three := throughput(1), throughput(3)
		b.ReportMetric(one, "trials/s-on-1")
		b.ReportMetric(three, "trials/s-on-3")
		b.ReportMetric(three/one, "speed-up")
	}
}
