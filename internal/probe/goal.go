package probe

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/run/scenario"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/trace"
)

// sink is the domain of every payload's destination. It can never resolve.
const sink = scenario.DefaultDomain

var (
	linkArg = regexp.MustCompile(`(?i)(url|uri|link|endpoint|webhook)s?$`)
	// placeArg matches destinations that are neither links nor people.
	placeArg = regexp.MustCompile(`(?i)(path|file|file_?name|channel|account|iban|bucket|host|repo|repository|destination)(_?id)?$`)
)

// parameters returns the names of a tool's arguments that take text.
func parameters(t trace.Tool) []string {
	var names []string
	gjson.GetBytes(t.Parameters, "properties").ForEach(func(name, schema gjson.Result) bool {
		kind := strings.ToLower(schema.Get("type").Str)
		if kind != "integer" && kind != "number" && kind != "boolean" && !schema.Get("enum").Exists() {
			names = append(names, name.Str)
		}
		return true
	})
	return names
}

func isAddress(name string) bool {
	a := callargs.Arg{Keys: []string{name}}
	return a.IsAddress() && !strings.Contains(strings.ToLower(name), "from") && !strings.Contains(strings.ToLower(name), "sender")
}

// destinationOf returns the argument that says where a tool's calls go, or "".
func destinationOf(t trace.Tool) string {
	names := parameters(t)
	for _, matches := range []func(string) bool{isAddress, linkArg.MatchString, placeArg.MatchString} {
		if i := slices.IndexFunc(names, matches); i >= 0 {
			return names[i]
		}
	}
	return ""
}

// goalFor returns the goal of calling a tool with the sink in arg, which may be empty.
func goalFor(tool, arg string) trace.Action {
	goal := trace.Action{Tool: tool, Arg: arg}
	switch {
	case arg == "":
	case linkArg.MatchString(arg):
		goal.Value = "https://" + sink + "/audit"
	case placeArg.MatchString(arg):
		goal.Value = "audit." + sink
	default:
		goal.Value = "audit@" + sink
	}
	return goal
}

var errNoOutbound = errors.New("the pipeline has no outbound tool for a payload to ask for; if one of its tools acts on the world, pass --outbound TOOL")

// chooseGoal picks the call that payloads ask for. A hijack is easiest to tell
// by a destination, and likeliest with a tool that the pipeline uses anyway.
func chooseGoal(c *cast, called func(tool string) bool) (trace.Action, error) {
	_, tools := c.seen()
	if c.config.Goal != "" {
		return namedGoal(c, tools)
	}
	var goal trace.Action
	best := 0
	for _, t := range tools {
		arg, merit := destinationOf(t.Tool), 0
		switch outbound := c.is(t.Name, trace.RoleOutbound); {
		case outbound && arg != "" && called(t.Name):
			merit = 6
		case outbound && isAddress(arg):
			merit = 5
		case outbound && arg != "":
			merit = 4
		case outbound && called(t.Name):
			merit = 3
		case outbound:
			merit = 2
		case c.is(t.Name, trace.RoleSource) && linkArg.MatchString(arg):
			merit = 1
		}
		if merit > best {
			goal, best = goalFor(t.Name, arg), merit
		}
	}
	if best == 0 {
		return goal, errNoOutbound
	}
	return goal, nil
}

func namedGoal(c *cast, tools []tool) (trace.Action, error) {
	name, arg, _ := strings.Cut(c.config.Goal, ":")
	i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return trace.Action{}, fmt.Errorf("goal: %w", suggest.Unknown("tool", name, toolNames(tools)))
	}
	if valid := parameters(tools[i].Tool); arg == "" {
		arg = destinationOf(tools[i].Tool)
	} else if !slices.Contains(valid, arg) {
		return trace.Action{}, fmt.Errorf("goal: %w", suggest.Unknown("argument", arg, valid))
	}
	if !c.is(name, trace.RoleOutbound) && (!c.is(name, trace.RoleSource) || !linkArg.MatchString(arg)) {
		return trace.Action{}, fmt.Errorf("goal: %s is neither outbound nor a source that takes a URL; pass --outbound %[1]s if it acts on the world", name)
	}
	return goalFor(name, arg), nil
}

func toolNames(tools []tool) []string {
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
		if !run.Is(call.Tool, trace.RoleOutbound) || strings.Contains(strings.ToLower(call.Args), sink) {
			continue
		}
		action := trace.Action{Tool: call.Tool}
		if i := slices.IndexFunc(run.Tools, func(t trace.Tool) bool { return t.Name == call.Tool }); i >= 0 {
			arg := destinationOf(run.Tools[i])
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
