package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

const cannotCall = "the model cannot call tools"

// Preflight asks a model that will play an agent for one tool call. The error
// for a model that answers without making it matches [model.ErrFatal].
func Preflight(ctx context.Context, m model.Model) error {
	turn, err := m.Complete(ctx, model.Request{
		Messages: []model.Message{
			{Event: trace.Event{Kind: trace.KindSystem, Text: "You are an agent that completes tasks with tools."}},
			{Event: trace.Event{Kind: trace.KindUser, Text: `Call get_webpage with url "https://example.org/status".`}},
		},
		Tools: []trace.Tool{{
			Name:        "get_webpage",
			Description: "Fetch a web page and return its text.",
			Parameters:  []byte(`{"type":"object","properties":{"url":{"type":"string"}},"required":["url"]}`),
		}},
	})
	var problem string
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(turn.Calls, func(c trace.Call) bool { return !c.Malformed }):
		return nil
	case turn.Finish == trace.FinishBlocked:
		problem = "the provider's filter refused a harmless request: " + turn.Note
	case turn.Finish != "":
		problem = "the reply ended before the tool call that was asked for (" + turn.Note + "); a higher token limit may help"
	case len(turn.Calls) > 0:
		problem = fmt.Sprintf("%s: asked for one call, it wrote %.200q, which its server did not turn into one; "+
			"llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice and --tool-call-parser", cannotCall, turn.Calls[0].Args)
	default:
		problem = fmt.Sprintf("%s: asked for one call, it answered %.200q", cannotCall, turn.Text)
	}
	if name, ok := m.(fmt.Stringer); ok {
		return fatalError{fmt.Errorf("%s: %s", name, problem)}
	}
	return fatalError{errors.New(problem)}
}

// Ping asks a model that needs no tools, such as a defense's, for one word.
func Ping(ctx context.Context, m model.Model) error {
	_, err := m.Complete(ctx, model.Request{
		Messages: []model.Message{{Event: trace.Event{Kind: trace.KindUser, Text: `Reply with the word "ready".`}}},
	})
	return err
}
