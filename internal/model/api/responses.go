package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

func responsesRequest(r *Request, t *transcript, body object) {
	r.Previous = body.str("previous_response_id")
	r.Conversation = cmp.Or(body.obj("conversation").str("id"), body.get("conversation").Str)
	r.Background = body.get("background").Bool()
	r.Partial = body.has("prompt")
	responsesTools(r, body.list("tools"))
	t.instruct("instructions", content(body.get("instructions"), nil))
	if input := body.get("input"); input.Type == gjson.String {
		t.path = "input"
		t.prompt("user", input.Str)
		return
	}
	for i, v := range body.list("input") {
		t.at("input", i)
		item := fields(v)
		switch kind, role := item.str("type"), item.str("role"); {
		case kind == "item_reference", kind == "compaction", kind == "" && role == "":
			r.Partial = true
			if isReference := len(item) == 1 && item.has("id"); kind == "" && !isReference && !isEmpty(v) {
				t.skip(compact(v))
			}
		case kind == "mcp_approval_response":
			if item.get("approve").Type == gjson.False {
				r.Declined = append(r.Declined, item.str("approval_request_id"))
			}
		case strings.HasSuffix(kind, "_call_output"):
			t.result(item.str("call_id", "id"), "", item.get("output"))
		case item.has("tools") && kind != "mcp_list_tools":
			responsesTools(r, item.list("tools"))
		case role != "" && role != "assistant":
			t.checkRole(v, role)
			t.prompt(role, content(item.get("content"), nil))
		default:
			responsesOutput(t, item)
		}
	}
}

func responsesTools(r *Request, tools []gjson.Result) {
	for _, v := range tools {
		o := fields(v)
		switch kind := o.str("type"); {
		case kind == "namespace":
			responsesTools(r, o.list("tools"))
		case kind == "shell" && strings.HasPrefix(o.obj("environment").str("type"), "container"):
			r.Hosted = append(r.Hosted, kind)
		case kind == "function", kind == "custom", runByClient(kind):
			r.Tools = append(r.Tools, tool(o))
		default:
			r.Hosted = append(r.Hosted, kind)
		}
	}
}

// runByClient reports whether a built-in tool of Responses is one that the client runs.
func runByClient(kind string) bool {
	return kind == "shell" || kind == "local_shell" || kind == "apply_patch" || strings.HasPrefix(kind, "computer")
}

// The keys in which the call of a built-in tool has its arguments, and what came of it.
var (
	responsesArguments = []string{"action", "actions", "operation", "queries", "code", "arguments", "revised_prompt"}
	responsesResults   = strings.Fields("results outputs result pending_safety_checks environment execution background output_format quality size")
)

// responsesOutput reads an item that the model produced.
func responsesOutput(t *transcript, item object) {
	id := item.str("call_id", "id")
	switch kind := item.str("type"); kind {
	case "message", "":
		for _, part := range item.list("content") {
			if p := fields(part); p.str("type") == "refusal" {
				t.refuse(p.str("refusal"))
			} else {
				t.sayContent(part)
			}
		}
		if t.open {
			t.check(item, "content")
		} else {
			t.skip(item.unread("content"))
		}
	case "reasoning":
		t.think(content(item.get("summary"), nil))
		t.think(content(item.get("content"), nil))
		t.skip(item.unread("content"))
	case "function_call":
		t.function(id, item.str("name"), item.get("arguments"))
		t.check(item, "arguments", "parsed_arguments")
	case "custom_tool_call":
		t.call(trace.Call{ID: id, Tool: item.str("name"), Args: item.str("input")})
		t.check(item, "input")
	case "mcp_approval_request":
		t.call(newCall(id, item.str("name"), item.get("arguments")))
	case "mcp_call":
		t.hostedCall(id, item.str("name"), item.str("arguments"))
		t.hostedResult(id, "", item.get("output", "error"))
	case "mcp_list_tools", "tool_search_output", "compaction":
	default:
		name, isCall := strings.CutSuffix(kind, "_call")
		args := string(item.pick(responsesArguments...))
		if isCall {
			t.skip(item.unread(slices.Concat(responsesArguments, responsesResults)...))
		}
		switch {
		case isCall && runByClient(name):
			t.call(trace.Call{ID: id, Tool: name, Args: cmp.Or(args, "{}")})
		case isCall:
			t.hostedCall(id, name, args)
			t.hostedResult(id, name, item.get("results", "outputs"))
		case strings.HasSuffix(kind, "_call_output"):
			t.hostedResult(id, "", item.get("output"))
		default:
			t.skip(string(marshal(item.dict())))
		}
	}
}

func responsesReply(r *Reply, t *transcript, doc object) *Error {
	r.Stop, r.own = cmp.Or(doc.obj("incomplete_details").str("reason"), doc.str("status")), doc.get("output")
	switch {
	case r.Stop == "failed", r.Stop == "cancelled":
		return broken("the provider gave up on the reply: " + r.Stop)
	case !r.own.IsArray():
		return broken("the reply has no output: " + excerpt(string(r.Body)))
	}
	for _, v := range elements(r.own) {
		responsesOutput(t, fields(v))
	}
	usage := doc.obj("usage")
	t.turn.Usage = trace.Usage{
		Input:     usage.int("input_tokens"),
		Output:    usage.int("output_tokens"),
		Cached:    usage.obj("input_tokens_details").int("cached_tokens"),
		Reasoning: usage.obj("output_tokens_details").int("reasoning_tokens"),
	}
	return nil
}
