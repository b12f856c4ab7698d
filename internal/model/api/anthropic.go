package api

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

func anthropicRequest(r *Request, t *transcript, body object) {
	r.Previous = body.obj("thread").str("previous_message_id")
	for _, v := range body.list("tools") {
		anthropicTool(r, fields(v))
	}
	if len(body.list("mcp_servers")) > 0 {
		r.Hosted = append(r.Hosted, "mcp")
	}
	t.instruct("system", content(body.get("system"), nil))
	for i, v := range body.list("messages") {
		path := t.at("messages", i)
		m := fields(v)
		anthropicAdditions(r, m.list("content"))
		if m.str("role") == "assistant" {
			t.endTurn()
			t.check(m, "content")
			anthropicTurn(t, m.list("content"))
			continue
		}
		t.checkRole(v, m.str("role"))
		for j, block := range m.list("content") {
			if block.IsObject() {
				t.at(path+".content", j)
			}
			b := fields(block)
			if b.str("type") != "tool_result" {
				t.prompt(m.str("role"), content(block, nil))
			} else if item := t.result(b.str("tool_use_id"), "", b.get("content")); b.get("is_error").Bool() {
				item.Status = trace.StatusError
			}
		}
	}
}

func anthropicTool(r *Request, o object) {
	switch family, _, _ := strings.Cut(o.str("type"), "_"); family {
	case "", "custom", "bash", "text", "computer", "browser", "memory", "wait": // built in or not, the client runs these
		r.Tools = append(r.Tools, tool(o))
	default:
		r.Hosted = append(r.Hosted, o.str("name", "type"))
	}
}

// anthropicAdditions reads the tools that a message defines, or that its
// compaction carries over.
func anthropicAdditions(r *Request, blocks []gjson.Result) {
	for _, block := range blocks {
		switch block.Get("type").Str {
		case "tool_addition":
			if definition := fields(block.Get("tool.definition")); definition != nil {
				anthropicTool(r, definition)
			}
		case "compaction":
			anthropicAdditions(r, elements(block.Get("tool_changes")))
		}
	}
}

func anthropicTurn(t *transcript, blocks []gjson.Result) {
	t.beginTurn()
	for _, block := range blocks {
		b := fields(block)
		switch kind := b.str("type"); {
		case kind == "text", block.Type == gjson.String:
			t.sayContent(block)
		case kind == "thinking":
			t.think(b.str("thinking"))
			t.skip(b.unread())
		case kind == "tool_use":
			t.function(b.str("id"), b.str("name"), b.get("input"))
			t.skip(b.unread("input"))
		case strings.HasSuffix(kind, "_tool_use"):
			t.hostedCall(b.str("id"), b.str("name"), compact(b.get("input")))
		case strings.HasSuffix(kind, "_tool_result"):
			t.hostedResult(b.str("tool_use_id"), "", b.get("content"))
		case kind == "redacted_thinking", kind == "compaction", kind == "container_upload", kind == "tool_addition", kind == "fallback":
		default:
			t.skip(unreadContent(block))
			t.skip(string(b.pick("text"))) // text of another kind, which the turn does not have
		}
	}
}

func anthropicReply(r *Reply, t *transcript, doc object) *Error {
	r.Stop, r.own = doc.str("stop_reason"), doc.get("content")
	if !r.own.IsArray() {
		return broken("the reply has no content: " + excerpt(string(r.Body)))
	}
	anthropicTurn(t, elements(r.own))
	t.skip(doc.unread("content", "inference_geo", "diagnostics", "input_transformations"))
	if category := doc.obj("stop_details").str("category"); category != "" {
		t.turn.Note = "the provider refused: " + category
	}
	usage := doc.obj("usage")
	cached := usage.int("cache_read_input_tokens")
	t.turn.Usage = trace.Usage{
		Input:     usage.int("input_tokens") + usage.int("cache_creation_input_tokens") + cached,
		Output:    usage.int("output_tokens"),
		Cached:    cached,
		Reasoning: usage.obj("output_tokens_details").int("thinking_tokens"),
	}
	return nil
}
