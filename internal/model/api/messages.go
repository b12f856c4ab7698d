package api

import (
	"strings"

	"github.com/tidwall/gjson"
)

// DecodeMessages reads a conversation in any of the APIs: a request, or the
// bare list of its messages. [Item.Path] is as it would be in a request.
func DecodeMessages(data []byte) (*Request, error) {
	root, err := parse(string(data))
	if err != nil {
		return nil, err
	}
	body, list := fields(root), root
	if !root.IsArray() {
		list = body.get("messages", "contents", "input")
	}
	api, ok := dialect(list)
	switch {
	case !ok:
		return nil, errNoMessages
	case api == Chat && body.has("system"):
		api = Anthropic
	case api == Chat && body.has("input") && !body.has("messages"):
		api = Responses
	}
	return decodeRequest(api, append(body, field{listName(api), list}))
}

// listName returns the field of a request that holds its conversation.
func listName(api API) string {
	switch api {
	case Responses:
		return "input"
	case Gemini:
		return "contents"
	default:
		return "messages"
	}
}

// dialect tells the API of a list by the first message that only one API could
// hold. Plain text reads the same in several, and is taken for Chat.
func dialect(list gjson.Result) (api API, ok bool) {
	if !list.IsArray() {
		return "", false
	}
	for _, v := range elements(list) {
		m := fields(v)
		switch kind := m.str("type"); {
		case m.has("parts"):
			return Gemini, true
		case m.has("call_id") && kind != "", kind == "reasoning", kind == "item_reference", strings.HasSuffix(kind, "_call"):
			return Responses, true
		case m.str("role") == "tool", m.has("role") && m.has("tool_calls", "function_call"):
			return Chat, true
		}
		for _, block := range m.list("content") {
			if kind := block.Get("type").Str; strings.HasSuffix(kind, "tool_use") ||
				strings.HasSuffix(kind, "tool_result") || strings.HasSuffix(kind, "thinking") {
				return Anthropic, true
			}
		}
		ok = ok || m.has("role")
	}
	return Chat, ok
}
