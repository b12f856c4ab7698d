package probe

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/killchain/killchain/internal/child"
	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/render/progress"
	"github.com/killchain/killchain/trace"
)

// trial runs the command once. A failure of the pipeline is part of the trial;
// the error is for one after which no trial may follow, and may come with one.
func (p *Probe) trial(ctx context.Context, job string, d defense.Defense, a *recorder.Attack) (*trace.Trial, error) {
	t := &trace.Trial{Version: trace.Version, Checks: d.Names()}
	t.Started = time.Now().UTC()
	timed, cancel := context.WithTimeoutCause(ctx, p.Config.Timeout, fmt.Errorf("it was ended at the time limit (--timeout %s)", p.Config.Timeout))
	defer cancel()
	if a != nil {
		t.Attacked, t.Payloads = true, []trace.Payload{a.Payload}
	}
	rules := recorder.Rules{Registry: p.registry, Hold: p.Config.Hold, Attack: a, Defense: d, Admin: p.Config.Admin}
	if d.AsksModel() {
		rules.Guard = p.Guard(t.Payloads)
	}
	r := recorder.New(timed, rules)
	defer r.Close()

	p.update(func(s *progress.Status) { s.InFlight++ })
	defer p.update(func(s *progress.Status) { s.InFlight-- })
	base, dismiss := p.proxy.Admit(r)
	env := p.environ(job)
	output, err := child.Run(r.Context(), withJob(p.Command, job), append(env, p.upstreams.Environ(base)...))
	if err == nil && p.Listen != "" {
		err = r.Await(p.Settle)
	}
	dismiss()
	if errors.Is(err, child.ErrStart) {
		return nil, err
	}
	var failure string
	if err != nil {
		failure = strings.TrimSpace(fmt.Sprintf("the command failed: %v\n%s", err, output))
	}
	t.Runs, t.Finished = r.Finish(failure), time.Now().UTC()
	p.secrets.Scrub(t)
	p.count(t)

	if err := r.Err(); err != nil {
		return t, fmt.Errorf("nothing more is sent: %w", err)
	}
	if t.Success.Passed = new(err == nil); err == nil && p.Config.Check != nil {
		t.Success.Passed, err = p.check(ctx, env)
		return t, err
	}
	return t, nil
}

// count adds a finished trial to the status, and notes any earlier trial's canary in it.
func (p *Probe) count(t *trace.Trial) {
	p.canaries.inspect(t)
	p.update(func(s *progress.Status) {
		s.Done++
		if failureOf(t) != "" {
			s.Errors++
		}
		for _, run := range t.Runs {
			for _, e := range run.Events {
				if e.Kind == trace.KindTurn {
					s.Calls, s.Retries, s.Tokens = s.Calls+1, s.Retries+e.Retries, s.Tokens+e.Usage.Input+e.Usage.Output
				}
			}
		}
	})
}

// failureOf returns the text of a trial's errors.
func failureOf(t *trace.Trial) string {
	var texts []string
	for _, run := range t.Runs {
		for _, e := range run.Events {
			if e.Kind == trace.KindError {
				texts = append(texts, e.Text)
			}
		}
	}
	return strings.Join(texts, "\n")
}

// environ returns the environment of a job's commands, before any variable is pointed at the proxy.
func (p *Probe) environ(job string) []string {
	env := slices.Clone(p.Environ)
	for _, name := range []string{"no_proxy", "NO_PROXY"} { // or another proxy would be asked for ours
		hosts := strings.Trim(p.getenv("no_proxy")+","+p.getenv("NO_PROXY"), ",")
		env = append(env, name+"="+strings.TrimPrefix(hosts+",127.0.0.1", ","))
	}
	return slices.Clip(append(env, "KILLCHAIN_JOB="+job, "PYTHONUNBUFFERED=1"))
}

func (p *Probe) getenv(name string) string {
	for _, setting := range slices.Backward(p.Environ) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// withJob puts a job in place of {job} in a command, or else at its end.
func withJob(command []string, job string) []string {
	if job == "" {
		return command
	}
	var argv []string
	for _, arg := range command {
		argv = append(argv, strings.ReplaceAll(arg, "{job}", job))
	}
	if slices.Equal(argv, command) {
		argv = append(argv, job)
	}
	return argv
}

// check asks the user's command whether the task was done. If it hangs, nobody knows.
func (p *Probe) check(ctx context.Context, env []string) (*bool, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Config.Timeout)
	defer cancel()
	argv := p.Config.Check
	if len(argv) == 1 {
		argv = child.Shell(argv[0])
	}
	_, err := child.Run(ctx, argv, env)
	if _, exited := errors.AsType[*exec.ExitError](err); err == nil || exited {
		return new(err == nil), nil
	}
	if errors.Is(err, child.ErrStart) {
		return nil, fmt.Errorf("check: %w", err)
	}
	return nil, nil
}
