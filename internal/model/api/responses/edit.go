package responses

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

func (dialect) IsCall(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "function_call" || kind == "custom_tool_call"
}

func (dialect) ForcesCall(choice gjson.Result, tools int) bool {
	return choice.Get("name").Exists() || choice.Get("function").Exists() || choice.Str == "required" && tools == 1
}

func (dialect) Echo(reply gjson.Result) []string {
	return rawjson.Filter(reply.Get("output"), func(item gjson.Result) bool {
		// The provider cannot find reasoning that it neither stored nor encrypted.
		return item.Get("type").Str != "reasoning" || reply.Get("store").Raw != "false" ||
			item.Get("encrypted_content").Str != "" || item.Get("content.0").Exists()
	})
}

func (dialect) Answer(call gjson.Result, text string) string {
	output := fmt.Sprintf(`{"type":%s,"call_id":%s,"output":%s}`,
		rawjson.Quote(call.Get("type").Str+"_output"), rawjson.Quote(call.Get("call_id").Str), rawjson.Quote(text))
	return rawjson.CopyField(output, call, "caller")
}

// mayRun reports whether a client could act on an item, even one that cannot be edited.
func mayRun(item gjson.Result) bool {
	return item.Get("call_id").Exists() || Dialect.IsCall(item) || item.Get("type").Str == "mcp_approval_request"
}

func (dialect) NewEventEditor() api.EventEditor { return new(eventEditor) }

type eventEditor struct {
	items []string // those that have gone out
	sent  int      // how many events have
}

// number gives an event that is about to go out its place in the client's stream.
func (e *eventEditor) number(event string) string {
	if event == "" {
		return ""
	}
	if gjson.Get(event, "sequence_number").Exists() {
		event = rawjson.Set(event, "sequence_number", strconv.Itoa(e.sent))
	}
	e.sent++
	return event
}

func (e *eventEditor) Waits(event gjson.Result) bool {
	return endsReply(event) || mayRun(event.Get("item")) || slices.ContainsFunc(event.Get("response.output").Array(), mayRun) ||
		strings.HasPrefix(event.Get("type").Str, "response.function_call_arguments")
}

func endsReply(event gjson.Result) bool {
	kind := event.Get("type").Str
	return kind == "response.completed" || kind == "response.incomplete" || kind == "response.failed"
}

func (e *eventEditor) Content(s *api.StreamEditor, event gjson.Result) string {
	kind := event.Get("type").Str
	if event.Get("response").Exists() {
		if s.Continued() || endsReply(event) {
			return ""
		}
		return e.number(rawjson.Set(event.Raw, "response.output", "[]"))
	}
	data := s.Renumber(event, "output_index", Dialect.IsCall(event.Get("item")) || strings.HasPrefix(kind, "response.function_call_arguments"))
	if data != "" && kind == "response.output_item.done" {
		e.items = append(e.items, event.Get("item").Raw)
	}
	return e.number(data)
}

func (e *eventEditor) Call(s *api.StreamEditor, call gjson.Result) []string {
	field, series := "arguments", "function_call_arguments"
	if call.Get("input").Exists() {
		field, series = "input", "custom_tool_call_input"
	}
	e.items = append(e.items, call.Raw)
	at, value := s.NextIndex(), rawjson.Quote(call.Get(field).String())
	event := func(kind, fields string) string {
		return e.number(fmt.Sprintf(`{"type":"response.%s","sequence_number":0,"output_index":%d,%s}`, kind, at, fields))
	}
	of := `"item_id":` + rawjson.Quote(call.Get("id").Str)
	return []string{
		event("output_item.added", `"item":`+rawjson.Set(call.Raw, field, `""`)),
		event(series+".delta", of+`,"delta":`+value),
		event(series+".done", of+`,"name":`+rawjson.Quote(call.Get("name").Str)+`,"`+field+`":`+value),
		event("output_item.done", `"item":`+call.Raw),
	}
}

func (e *eventEditor) Ending(_ *api.StreamEditor, event gjson.Result, _ bool) string {
	if !endsReply(event) {
		return ""
	}
	return e.number(rawjson.Set(event.Raw, "response.output", rawjson.Array(e.items)))
}
