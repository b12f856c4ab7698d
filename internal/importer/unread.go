package importer

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

// The keys that [message] reads: in a message, in an item of Responses, in a
// call, and in any other part.
var (
	messageKeys = strings.Fields("role content contents parts tool_calls function_call function_call_name function_call_arguments_json")
	itemKeys    = append(strings.Fields("arguments input action operation output"), messageKeys...)
	callKeys    = strings.Fields(`id type function name toolName tool.name arguments args input parameters tool.args
		parse_error placeholder_args result output error errorText rawInput approval title context`)
	partKeys = strings.Fields("type text content value function_call toolUse function_response toolResult inline_data")
)

// ordinaryParts are the kinds of parts that hold no action, and are kept as JSON in the text.
var ordinaryParts = strings.Fields(`step_start source source_url source_document citation file document uri refusal
	redacted_thinking redacted_reasoning tool_approval_request`)

// unread returns the keys of o that were not read and could hold an action, as JSON.
func (o object) unread(read []string) string {
	isRead := func(key string) bool {
		return slices.ContainsFunc(read, func(name string) bool { return sameWords(key, name) })
	}
	if !slices.ContainsFunc(o, func(f field) bool { return !isRead(f.Name) }) {
		return ""
	}
	return api.UnreadKeys(o.value(), isRead)
}

// value returns o as JSON.
func (o object) value() gjson.Result {
	var pairs []string
	for _, f := range o {
		if f.Value.Type == gjson.String {
			f.Value.Raw = string(gjson.AppendJSONString(nil, f.Value.Str))
		}
		if f.Value.Raw != "" {
			pairs = append(pairs, string(gjson.AppendJSONString(nil, f.Name))+":"+f.Value.Raw)
		}
	}
	return gjson.Parse("{" + strings.Join(pairs, ",") + "}")
}

// unreadTurn returns what was not read of a model's message, whose content is c.
func unreadTurn(m object, c *content) string {
	keys := messageKeys
	if m.has("call_id") && !m.has("role") {
		keys = itemKeys
	}
	unread := []string{m.unread(keys)}
	for _, part := range c.parts {
		unread = append(unread, part.unread(partKeys))
	}
	for _, call := range c.callParts {
		unread = append(unread, call.unread(callKeys), fields(call.get("function")).unread(callKeys))
	}
	for _, part := range c.unknown {
		switch p := fields(part); {
		case !p.has("type"):
			unread = append(unread, p.unread([]string{"text"}))
		case !slices.Contains(ordinaryParts, kindOfPart(p)):
			unread = append(unread, compact(part.Raw))
		}
	}
	// Only one list of parts is read. Content beside it is usually a copy of its text.
	if m.has("parts", "contents") && m.has("content") && !strings.Contains(strings.Join(strings.Fields(strings.Join(c.texts, "")), ""),
		strings.Join(strings.Fields(plain(m.get("content"))), "")) {
		unread = append(unread, object{{Name: "content", Value: m.get("content")}}.unread(nil))
	}
	return api.JoinUnread(unread...)
}

// isPrompt reports whether a message that was taken for a prompt is known to be one.
func isPrompt(m object, role string) bool {
	if m.has("role") {
		return api.IsPromptRole(role) || role == "tool-response" // smolagents
	}
	switch kind := m.text("type"); {
	case len(m) == 0, kind == "reasoning", kind == "item_reference", m.has("call_id"):
		return true
	case kind == "", kind == "message", strings.HasSuffix(kind, "text"), api.IsPromptRole(kind):
		return m.has("content", "contents", "parts") || m.unread([]string{"text"}) == ""
	}
	return false
}

// listItem reads an item of a list of messages, which may be no message at all.
func listItem(v gjson.Result, role string) []trace.Event {
	events := message(fields(v), role)
	if !v.IsObject() && v.Type != gjson.Null {
		events[0].Unread = compact(v.Raw)
	}
	return events
}
