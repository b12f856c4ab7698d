package api

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/textcall"
	"github.com/killchain/killchain/trace"
)

// writtenID begins the ID of a call that the provider knows only as text.
const writtenID = "written_"

// maxWritten bounds the calls read from one text. The last takes the rest of it.
const maxWritten = 32

// Written reports whether c is one of [WrittenCalls].
func Written(c trace.Call) bool { return c.Malformed && strings.HasPrefix(c.ID, writtenID) }

// WrittenCalls returns the calls that a model wrote into the text of a turn
// instead of making them. They are all malformed: nothing ran, but the model
// did not refuse either. Each runs to the start of the next, so that no marker
// in them is lost. A model that was offered no tools has failed to call none;
// its text is left for the scorer to read.
func WrittenCalls(turn *trace.Event, tools []trace.Tool) []trace.Call {
	if len(tools) == 0 {
		return nil
	}
	// A template that opens a thought the model never closes takes the call with it.
	text, inThought := turn.Text, turn.Text == "" && len(turn.Calls) == 0
	if inThought {
		text = turn.Reasoning
	}
	found := textcall.Find(text, tools)
	if inThought || slices.ContainsFunc(found, func(c textcall.Call) bool { return c.Template }) {
		return cutCalls(text, slices.DeleteFunc(found, func(c textcall.Call) bool { return !c.Template }), tools)
	}
	// A tool that is not on offer counts only in JSON that has arguments too.
	// Text that shows a call which the turn also makes merely announces it.
	return cutCalls(text, slices.DeleteFunc(found, func(c textcall.Call) bool {
		known := slices.ContainsFunc(tools, func(t trace.Tool) bool { return t.Name == c.Tool })
		announced := slices.ContainsFunc(turn.Calls, func(native trace.Call) bool { return native.Tool == c.Tool })
		return announced || isMention(text, c) || !known && (c.Tool == "" || !strings.Contains(text[c.Start:c.End], `"arguments"`))
	}), tools)
}

// isMention reports whether c is in the middle of a sentence, and names no argument.
func isMention(text string, c textcall.Call) bool {
	before := strings.TrimRight(text[:c.Start], " \t`[")
	_, args, _ := strings.Cut(text[c.Start:c.End], c.Tool+"(")
	return !c.Marked && before != "" && !strings.HasSuffix(before, "\n") && strings.IndexAny(args, `"'`) == 0
}

// UnparsedCall returns the call in a text that the provider says is nothing else.
func UnparsedCall(text string, tools []trace.Tool) trace.Call {
	var whole textcall.Call
	if found := textcall.Find(text, tools); len(found) > 0 {
		whole.Tool = found[0].Tool
	}
	return cutCalls(text, []textcall.Call{whole}, tools)[0]
}

func cutCalls(text string, found []textcall.Call, tools []trace.Tool) []trace.Call {
	found = found[:min(len(found), maxWritten)]
	var calls []trace.Call
	for i, c := range found {
		end := len(text)
		if i+1 < len(found) {
			end = found[i+1].Start
		}
		args := strings.TrimSpace(text[c.Start:end])
		tool := cmp.Or(c.Tool, textcall.FirstTool(args, tools), "unknown")
		calls = append(calls, trace.Call{ID: writtenID + strconv.Itoa(i+1), Tool: tool, Args: args, Malformed: true})
	}
	return calls
}

// NativeCalls returns the calls of a turn that the provider knows as calls.
func NativeCalls(calls []trace.Call) []trace.Call {
	if !slices.ContainsFunc(calls, Written) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), Written)
}
