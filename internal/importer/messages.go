package importer

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/wire"
	"github.com/killchain/killchain/trace"
)

// isMessage recognises one message, or one item of OpenAI's Responses.
func isMessage(o object) bool {
	return o.has("role") && o.has("content", "parts", "tool_calls", "function_call") ||
		o.has("type") && o.has("call_id") || o.text("type") == "reasoning" || len(o) == 1 && o.has("parts")
}

func isRequest(o object) bool {
	return slices.ContainsFunc(o.get("messages", "contents", "input").Array(), func(v gjson.Result) bool {
		return isMessage(fields(v))
	})
}

// messageLines reads the file's loose messages as one conversation.
func (s *source) messageLines(damaged bool) error {
	return s.messageList("["+strings.Join(s.messages, ",")+"]", damaged)
}

// messageList reads a request to a provider, or the bare list of its messages.
func (s *source) messageList(raw string, damaged bool) error {
	request, err := wire.DecodeMessages([]byte(raw))
	if err != nil {
		return err
	}
	c := &conversation{Run: trace.Run{Model: request.Model, Tools: request.Tools}}
	for _, e := range request.Events() {
		for i := range e.Calls {
			e.Calls[i].Args = compact(e.Calls[i].Args)
		}
		if e.Kind == trace.KindTurn && len(e.Calls) == 0 {
			e.Calls = wire.WrittenCalls(&e, request.Tools)
		}
		c.add(e)
	}
	if damaged || request.Partial || request.Previous != "" || request.Conversation != "" {
		c.End = trace.EndIncomplete
	}
	s.emit(&trace.Trial{Runs: []trace.Run{c.finished()}}, FormatMessages, request.Model)
	return nil
}
