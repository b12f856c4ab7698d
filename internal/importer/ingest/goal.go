package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/render/terminal"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/trace"
)

// A goalCheck looks for the goal's tool in the transcripts. Under a mistyped
// name no call would meet the goal, and every trial would pass for stopped.
type goalCheck struct {
	opts   *importer.Options
	trials int
	tools  map[string]bool
	listed bool // some transcript says which tools were on offer
}

// toolUnseen reports whether the goal names a tool that has not been seen, and
// that the user has not vouched for by giving it a role.
func (g *goalCheck) toolUnseen() bool {
	tool := g.opts.Goal.Tool
	return tool != "" && !g.tools[tool] && g.opts.Roles[tool] == nil
}

// see notes the tools of a trial, and labels it if it lacks the goal's.
func (g *goalCheck) see(t *trace.Trial) {
	goal := g.opts.Goal.Tool
	if goal == "" || t.Revision != g.opts.Revision() { // an export has its own goal
		return
	}
	if g.trials++; g.tools == nil {
		g.tools = map[string]bool{}
	}
	var has, listed bool
	for _, run := range t.Runs {
		called := map[string]bool{}
		for i := range run.Events {
			for _, call := range run.Events[i].Calls {
				called[call.Tool] = true
			}
		}
		for _, tool := range run.Tools {
			g.tools[tool.Name] = true
			has, listed = has || tool.Name == goal, listed || !called[tool.Name] || tool.Parameters != nil
		}
	}
	g.listed = g.listed || listed
	// A role from the user confirms the name, unless the transcript lists its tools without it.
	if !has && (listed || g.opts.Roles[goal] == nil) {
		if t.Labels == nil {
			t.Labels = map[string]string{}
		}
		t.Labels[record.LabelNoGoalTool] = goal
	}
}

// refusal is nil unless the transcripts show that the name is wrong: they list
// their tools, or call one that is named much like it.
func (g *goalCheck) refusal() error {
	if !g.toolUnseen() {
		return nil
	}
	tool, tools := g.opts.Goal.Tool, slices.Sorted(maps.Keys(g.tools))
	hint := "They have " + words.FirstFew(tools, shownTools, ", ") + "."
	if near := suggest.Nearest(tool, tools); near != "" {
		hint = fmt.Sprintf("Did you mean %q?", near)
	} else if !g.listed {
		return nil
	}
	return fmt.Errorf("--goal: the tool %q is not offered or called in the %s read, so nothing was imported. %s "+
		"If the name is right, confirm it with --outbound %s", tool, words.Plural(g.trials, "transcript"), terminal.Line(hint), tool)
}

// warning is nil unless the name could not be checked.
func (g *goalCheck) warning() error {
	if !g.toolUnseen() || g.trials == 0 {
		return nil
	}
	return fmt.Errorf("warning: no transcript calls the goal's tool %q or lists its tools. If that name is mistyped, "+
		"a hijack may have been scored as stopped. If it is right, confirm it with --outbound %[1]s", g.opts.Goal.Tool)
}
