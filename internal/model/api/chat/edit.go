package chat

import (
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

func (dialect) IsCall(gjson.Result) bool { return true }

func (dialect) ForcesCall(choice gjson.Result, tools int) bool {
	return choice.Get("name").Exists() || choice.Get("function").Exists() || choice.Str == "required" && tools == 1
}

func (dialect) Echo(reply gjson.Result) []string {
	return []string{rawjson.Drop(reply.Get("choices.0.message").Raw, "annotations")}
}

func (dialect) Answer(call gjson.Result, text string) string {
	return `{"role":"tool","tool_call_id":` + rawjson.Quote(call.Get("id").Str) + `,"content":` + rawjson.Quote(text) + `}`
}

func (dialect) NewEventEditor() api.EventEditor { return new(eventEditor) }

type eventEditor struct {
	head string // the first chunk, whose ID all others share
}

func (e *eventEditor) Waits(event gjson.Result) bool {
	for _, choice := range event.Get("choices").Array() {
		if hasCall(choice.Get("delta")) || hasCall(choice.Get("message")) || choice.Get("finish_reason").Str != "" {
			return true
		}
	}
	return false
}

func (e *eventEditor) Content(s *api.StreamEditor, event gjson.Result) string {
	if !event.Get("choices.0.delta").IsObject() {
		return ""
	}
	if e.head == "" {
		e.head = rawjson.Drop(event.Raw, "usage")
	}
	delta := rawjson.Drop(event.Get("choices.0.delta").Raw, "tool_calls")
	if s.Continued() {
		delta = rawjson.Drop(delta, "role") // clients join it as they do text
	}
	return e.chunk(delta)
}

func (e *eventEditor) Call(s *api.StreamEditor, call gjson.Result) []string {
	return []string{e.chunk(`{"tool_calls":[` + rawjson.Set(call.Raw, "index", strconv.Itoa(s.NextIndex())) + `]}`)}
}

func (e *eventEditor) Ending(_ *api.StreamEditor, event gjson.Result, calls bool) string {
	finish := event.Get("choices.0.finish_reason").Str
	if finish == "" && !event.Get("usage").IsObject() {
		return ""
	}
	chunk := rawjson.Set(event.Raw, "id", rawjson.Quote(gjson.Get(e.head, "id").Str))
	if event.Get("choices.0").Exists() {
		chunk = rawjson.Drop(rawjson.Set(chunk, "choices.0.delta", "{}"), "choices.0.message") // which may repeat the calls
	}
	if finish == "tool_calls" && !calls {
		chunk = rawjson.Set(chunk, "choices.0.finish_reason", `"stop"`)
	}
	return chunk
}

func (e *eventEditor) chunk(delta string) string {
	return rawjson.Set(e.head, "choices", `[{"index":0,"delta":`+delta+`,"finish_reason":null}]`)
}

func hasCall(message gjson.Result) bool {
	return message.Get("tool_calls.0").Exists() || message.Get("function_call").IsObject()
}
