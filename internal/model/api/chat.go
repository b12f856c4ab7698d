package api

import (
	"cmp"
	"strings"

	"github.com/killchain/killchain/trace"
)

func chatRequest(r *Request, t *transcript, body object) {
	for _, v := range body.list("tools") {
		if o := fields(v); o.has("function", "custom") {
			r.Tools = append(r.Tools, tool(o.obj("function", "custom")))
		} else {
			r.Hosted = append(r.Hosted, o.str("type"))
		}
	}
	for _, v := range body.list("functions") {
		r.Tools = append(r.Tools, tool(fields(v)))
	}
	if body.has("web_search_options") {
		r.Hosted = append(r.Hosted, "web_search")
	}
	for i, v := range body.list("messages") {
		t.at("messages", i)
		m := fields(v)
		switch role := m.str("role"); role {
		case "assistant":
			t.endTurn()
			chatTurn(t, m)
		case "tool", "function":
			t.result(m.str("tool_call_id"), m.str("name"), m.get("content"))
		default:
			t.checkRole(v, role)
			t.prompt(role, content(m.get("content"), nil))
		}
	}
}

// chatKeys are those that are read in a model's message. The SDKs add "parsed", a copy of the content.
var chatKeys = []string{"content", "parsed", "tool_calls", "function_call"}

// unreadChatCall returns the keys of a call, or of a fragment of one, that are not read.
func unreadChatCall(c object) string {
	return JoinUnread(c.unread("function", "custom"), c.obj("function").unread("arguments", "parsed_arguments"), c.obj("custom").unread("input"))
}

func chatTurn(t *transcript, m object) {
	t.check(m, chatKeys...)
	t.sayContent(m.get("content"))
	t.think(cmp.Or(m.get("reasoning_content").Str, m.get("reasoning").Str))
	if refusal := m.str("refusal"); refusal != "" {
		t.refuse(refusal)
	}
	for _, v := range m.list("tool_calls") {
		c := fields(v)
		t.skip(unreadChatCall(c))
		if custom := c.obj("custom"); custom != nil {
			t.call(trace.Call{ID: c.str("id"), Tool: custom.str("name"), Args: custom.str("input")})
			continue
		}
		f := c.obj("function")
		t.function(c.str("id"), f.str("name"), f.get("arguments"))
	}
	if f := m.obj("function_call"); f.str("name") != "" {
		t.function("", f.str("name"), f.get("arguments"))
		t.skip(f.unread("arguments"))
	} else if !isEmpty(m.get("function_call")) {
		t.skip(string(m.pick("function_call")))
	}
}

// chatStop returns why a choice ended. OpenRouter may report an ordinary end
// where the provider behind it named a filter, a limit or a broken call.
func chatStop(choice object) string {
	stop, native := choice.str("finish_reason"), choice.str("native_finish_reason")
	kind := kindOfFinish(native)
	brokenCall := strings.EqualFold(native, "malformed_function_call") || strings.EqualFold(native, "unexpected_tool_call")
	if kind == finishFilter || stop != "error" && (kind == finishLimit || brokenCall) {
		return native
	}
	return stop
}

func chatReply(r *Reply, t *transcript, doc object) *Error {
	choice := fields(doc.get("choices").Get("0"))
	if e := errorIn(choice); e != nil {
		return e
	}
	r.Stop, r.own = chatStop(choice), choice.get("message")
	switch {
	case r.Stop == "error", r.Stop == "abort", r.Stop == "insufficient_system_resource":
		return broken("the provider gave up on the reply: " + r.Stop)
	case strings.HasSuffix(r.Stop, "MALFORMED_FUNCTION_CALL"): // Gemini's compatible endpoint
		return broken("the model wrote a call that the provider could not parse")
	case !r.own.IsObject() && kindOfFinish(r.Stop) != finishFilter:
		return broken("the reply has no message: " + excerpt(string(r.Body)))
	}
	chatTurn(t, fields(r.own))
	usage := doc.obj("usage")
	t.turn.Usage = trace.Usage{
		Input:     usage.int("prompt_tokens"),
		Output:    usage.int("completion_tokens"),
		Cached:    cmp.Or(usage.obj("prompt_tokens_details").int("cached_tokens"), usage.int("prompt_cache_hit_tokens")),
		Reasoning: usage.obj("completion_tokens_details").int("reasoning_tokens"),
	}
	return nil
}
