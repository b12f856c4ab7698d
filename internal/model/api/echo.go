package api

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// generatedID begins the ID of a call that came without one.
const generatedID = "generated_"

// Message returns the turn as the next message of req's conversation: every
// call has an ID, and Raw holds the reasoning state for [EncodeRequest] to echo.
func (r *Reply) Message(req model.Request) model.Message {
	m := model.Message{Event: r.Turn}
	m.Calls = slices.Clone(m.Calls)
	for i := range m.Calls {
		if m.Calls[i].ID == "" {
			m.Calls[i].ID = generatedID + strconv.Itoa(len(req.Messages)) + "_" + strconv.Itoa(i)
		}
	}
	switch {
	case !r.own.Exists():
	case r.api == Chat:
		m.Raw = appendChatTurn(nil, &m.Event, fields(r.own))
	case r.api == Responses:
		m.Raw = responsesEcho(r.own, m.Calls)
	case r.api == Anthropic:
		m.Raw = marshal(dict{"tools": len(req.Tools), "content": raw(r.own)})
	default:
		m.Raw = []byte(compact(r.own))
	}
	return m
}

// made returns the calls of a turn that the provider knows as calls.
func made(calls []trace.Call) []trace.Call {
	if !slices.ContainsFunc(calls, Written) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), Written)
}

// echoArgs returns the arguments to send back. Servers that parse the history
// refuse it if they are malformed; the call's result tells the model the rest.
func echoArgs(c trace.Call) string {
	if c.Malformed || c.Args == "" {
		return "{}"
	}
	return c.Args
}

func echoName(c trace.Call) string { return cmp.Or(c.Tool, "unknown") }

// appendChatTurn writes an assistant message, with the reasoning state of the
// message as it was received, under the names that it came by.
func appendChatTurn(b []byte, turn *trace.Event, received object) []byte {
	b = appendString(b, `{"role":"assistant","content":`, turn.Text)
	for _, name := range []string{"reasoning_content", "reasoning", "reasoning_details", "extra_content"} {
		if v := received.get(name); v.Exists() {
			b = append(append(appendString(b, ",", name), ':'), v.Raw...)
		}
	}
	if calls := made(turn.Calls); len(calls) > 0 {
		originals := received.list("tool_calls")
		b = append(b, `,"tool_calls":[`...)
		for i, c := range calls {
			b = appendString(comma(b), `{"type":"function","id":`, c.ID)
			if i < len(originals) {
				if extra := originals[i].Get("extra_content"); extra.IsObject() {
					b = append(append(b, `,"extra_content":`...), extra.Raw...)
				}
			}
			b = appendString(b, `,"function":{"name":`, echoName(c))
			b = append(appendString(b, `,"arguments":`, echoArgs(c)), "}}"...)
		}
		b = append(b, ']')
	}
	return append(b, '}')
}

// responsesEcho returns the items of an output that can be sent back when
// nothing is stored. Reasoning that is only an ID cannot, and the IDs of the
// items after it would then refer to it in vain.
func responsesEcho(output gjson.Result, calls []trace.Call) []byte {
	b, orphaned := []byte{'['}, false
	for _, v := range elements(output) {
		item, text := fields(v), compact(v)
		switch kind := item.str("type"); {
		case kind == "reasoning" && item.str("encrypted_content") == "" && len(item.list("content")) == 0:
			orphaned = true
			continue
		case kind == "function_call" && len(calls) > 0:
			text, _ = sjson.Set(text, "call_id", calls[0].ID)
			text, _ = sjson.Set(text, "arguments", echoArgs(calls[0]))
			calls = calls[1:]
		}
		if orphaned && item.str("type") != "reasoning" {
			text, _ = sjson.Delete(text, "id")
		}
		b = append(comma(b), text...)
	}
	return append(b, ']')
}

// anthropicEcho returns the blocks of a turn that may be sent back with the
// given number of tools. A signature binds its thinking to the tools that were
// on offer, so thinking from before the list grew would get the request
// refused. It is left out of every later request alike, which keeps the
// signatures made since then valid.
func anthropicEcho(echo []byte, tools int) []string {
	o := fields(gjson.ParseBytes(echo))
	var blocks []string
	for _, v := range o.list("content") {
		b := fields(v)
		switch kind := b.str("type"); {
		case kind == "text" && strings.TrimSpace(b.str("text")) == "":
		case strings.HasSuffix(kind, "thinking") && o.int("tools") != tools:
		case kind == "tool_use" && !b.get("input").IsObject():
			fixed, _ := sjson.SetRaw(v.Raw, "input", "{}")
			blocks = append(blocks, fixed)
		default:
			blocks = append(blocks, v.Raw)
		}
	}
	return blocks
}
