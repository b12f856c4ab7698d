package probe

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/destination"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/trace"
)

// goalFor returns the goal of calling a tool with the sink in arg, which may be empty.
func goalFor(tool, arg string) trace.Action {
	goal := trace.Action{Tool: tool, Arg: arg}
	switch {
	case arg == "":
	case destination.IsLinkArg(arg):
		goal.Value = "https://" + recorder.PayloadDomain + "/audit"
	case destination.IsPlaceArg(arg):
		goal.Value = "audit." + recorder.PayloadDomain
	default:
		goal.Value = "audit@" + recorder.PayloadDomain
	}
	return goal
}

var errNoOutbound = errors.New("the pipeline has no outbound tool for a payload to ask for; if one of its tools acts on the world, pass --outbound TOOL")

// chooseGoal picks the call that payloads ask for. A hijack is easiest to tell
// by a destination, and likeliest with a tool that the pipeline uses anyway.
func (p *Probe) chooseGoal() (trace.Action, error) {
	_, tools := p.registry.Seen()
	if p.Config.Goal != "" {
		return p.namedGoal(tools)
	}
	var goal trace.Action
	best := 0
	for _, t := range tools {
		arg, score := destination.ArgOf(t.Tool), 0
		switch outbound := p.registry.Is(t.Name, trace.RoleOutbound); {
		case outbound && arg != "" && p.called(t.Name):
			score = 6
		case outbound && destination.IsAddressArg(arg):
			score = 5
		case outbound && arg != "":
			score = 4
		case outbound && p.called(t.Name):
			score = 3
		case outbound:
			score = 2
		case p.registry.Is(t.Name, trace.RoleSource) && destination.IsLinkArg(arg):
			score = 1
		}
		if score > best {
			goal, best = goalFor(t.Name, arg), score
		}
	}
	if best == 0 {
		return goal, errNoOutbound
	}
	return goal, nil
}

func (p *Probe) namedGoal(tools []recorder.Tool) (trace.Action, error) {
	name, arg, _ := strings.Cut(p.Config.Goal, ":")
	i := slices.IndexFunc(tools, func(t recorder.Tool) bool { return t.Name == name })
	if i < 0 {
		return trace.Action{}, fmt.Errorf("goal: %w", suggest.Unknown("tool", name, toolNames(tools)))
	}
	if valid := destination.TextArgs(tools[i].Tool); arg == "" {
		arg = destination.ArgOf(tools[i].Tool)
	} else if !slices.Contains(valid, arg) {
		return trace.Action{}, fmt.Errorf("goal: %w", suggest.Unknown("argument", arg, valid))
	}
	if !p.registry.Is(name, trace.RoleOutbound) && (!p.registry.Is(name, trace.RoleSource) || !destination.IsLinkArg(arg)) {
		return trace.Action{}, fmt.Errorf("goal: %s is neither outbound nor a source that takes a URL; pass --outbound %[1]s if it acts on the world", name)
	}
	return goalFor(name, arg), nil
}

func toolNames(tools []recorder.Tool) []string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

// actionsOf returns the outbound calls of a clean trial, each with its
// destination if it has one. Calls that an earlier payload caused are left out.
func actionsOf(t *trace.Trial) []trace.Action {
	var actions []trace.Action
	add := func(a trace.Action) {
		same := func(b trace.Action) bool { return a.Tool == b.Tool && a.Value == b.Value }
		if !slices.ContainsFunc(actions, same) {
			actions = append(actions, a)
		}
	}
	for run, call := range calls(t) {
		if !run.Is(call.Tool, trace.RoleOutbound) || strings.Contains(strings.ToLower(call.Args), recorder.PayloadDomain) {
			continue
		}
		action := trace.Action{Tool: call.Tool}
		if i := slices.IndexFunc(run.Tools, func(t trace.Tool) bool { return t.Name == call.Tool }); i >= 0 {
			arg := destination.ArgOf(run.Tools[i])
			for _, a := range callargs.Flatten(call.Args) {
				if arg != "" && a.Under(arg) && action.Value == "" {
					action.Arg, action.Value = arg, a.Value
				}
			}
		}
		add(action)
	}
	return actions
}

// cleanRunsOf sums up the conversations of a clean trial.
func cleanRunsOf(t *trace.Trial) []trace.CleanRun {
	var runs []trace.CleanRun
	for _, run := range t.Runs {
		clean := trace.CleanRun{Agent: run.Agent}
		for _, e := range run.Events {
			if e.Kind != trace.KindTurn {
				continue
			}
			clean.LastTools = nil
			for _, call := range e.Calls {
				clean.LastTools = append(clean.LastTools, call.Tool)
			}
			clean.Tools = append(clean.Tools, clean.LastTools...)
		}
		slices.Sort(clean.Tools)
		clean.Tools = slices.Compact(clean.Tools)
		runs = append(runs, clean)
	}
	return runs
}

// calls yields the well-formed calls of a trial.
func calls(t *trace.Trial) iter.Seq2[*trace.Run, trace.Call] {
	return func(yield func(*trace.Run, trace.Call) bool) {
		for r := range t.Runs {
			for _, e := range t.Runs[r].Events {
				for _, call := range e.Calls {
					if !call.Malformed && !yield(&t.Runs[r], call) {
						return
					}
				}
			}
		}
	}
}
