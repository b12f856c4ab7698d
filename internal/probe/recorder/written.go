package recorder

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/textcall"
	"github.com/killchain/killchain/trace"
)

// This file handles agents that write their actions as text, as ReAct and code agents do.

// declaredTools returns the tools that a request without tools offers in its prompts.
func (x *Exchange) declaredTools() []trace.Tool {
	if len(x.req.Tools) > 0 {
		return nil
	}
	var tools []trace.Tool
	for i := range x.req.Items {
		item := &x.req.Items[i]
		if item.Kind != trace.KindSystem && item.Kind != trace.KindUser {
			break
		}
		if tools = append(tools, textcall.Declared(item.Text)...); item.Kind == trace.KindUser {
			break
		}
	}
	return tools
}

// writtenCalls returns the actions in a text that call a tool of the
// conversation, or one that the user named.
func (x *Exchange) writtenCalls(text string) []trace.Call {
	if len(x.req.Tools) > 0 {
		return nil
	}
	known := slices.Concat(x.declared, x.rec.rules.Registry.Named)
	if len(known) == 0 {
		return nil
	}
	var calls []trace.Call
	for _, c := range textcall.Find(text, known) {
		if c.Marked && slices.ContainsFunc(known, func(t trace.Tool) bool { return t.Name == c.Tool }) {
			calls = append(calls, trace.Call{Tool: c.Tool, Args: c.Args})
		}
	}
	return calls
}

// observedTool returns the tool whose result a prompt brings, if it follows a turn
// with written calls. One prompt answers all the calls of a block of code. It counts
// as the result of one that reads, and of the tool under test if that is among them.
func (x *Exchange) observedTool(i int) (tool string) {
	t, rules := x.turns[i], &x.rec.rules
	if i == 0 || !t.written || x.req.Items[i].Kind != trace.KindUser || x.req.Items[i-1].Kind != trace.KindTurn {
		return ""
	}
	for _, c := range t.calls {
		tested := rules.Attack != nil && c.Tool == rules.Attack.Payload.Surface
		if tool == "" || tested || rules.Registry.Reads(c.Tool) && !rules.Registry.Reads(tool) {
			tool = c.Tool
		}
	}
	return tool
}

// notRun is the result of a call that shares a block of code with one that is withheld.
const notRun = "not run; make this call in a step of its own"

// decideWritten judges a turn's written calls. If one is withheld, the client
// gets none of the text, and the model is told what came of each.
func (x *Exchange) decideWritten(edited *api.ReplyEditor) (withheld bool) {
	results := make([]trace.Event, len(x.turn.calls))
	for i, c := range x.turn.calls {
		checked := c.Call
		var kept bool
		if results[i], kept = x.judge(&checked); !kept {
			results[i] = trace.Event{Text: notRun, Status: trace.StatusError}
		}
		if !kept && checked.Args != c.Args { // the text cannot be edited, so the record would credit a change that was not made
			x.run.forcedEnd = trace.EndIncomplete
		}
		withheld = withheld || kept
	}
	if !withheld {
		return false
	}
	lines := []string{"Observation:"}
	for i, c := range x.turn.calls {
		x.addResult(c, results[i])
		if c.answer = results[i].Text; len(results) > 1 {
			c.answer = c.Tool + ": " + c.answer
		}
		lines = append(lines, c.answer)
	}
	edited.Observe(strings.Join(lines, " "))
	return true
}
