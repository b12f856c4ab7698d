package apitest

import (
	"cmp"
	"strconv"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

func responsesReply(id string, turn trace.Event) dict {
	output := []dict{}
	if turn.Reasoning != "" {
		output = append(output, dict{
			"type": "reasoning", "id": "rs_" + id, "encrypted_content": "signed_" + id,
			"summary": []dict{{"type": "summary_text", "text": turn.Reasoning}},
		})
	}
	if turn.Text != "" || len(turn.Calls) == 0 {
		output = append(output, dict{
			"type": "message", "id": "msg_" + id, "role": "assistant", "status": "completed",
			"content": []dict{{"type": "output_text", "text": turn.Text, "annotations": []dict{}}},
		})
	}
	for i, c := range turn.Calls {
		output = append(output, dict{
			"type": "function_call", "id": "fc_" + id + "_" + strconv.Itoa(i), "status": "completed",
			"call_id": c.ID, "name": c.Tool, "arguments": c.Args,
		})
	}
	u := turn.Usage
	response := dict{
		"id": id, "object": "response", "created_at": 1, "model": turn.Model, "status": "completed", "output": output,
		"error": nil, "incomplete_details": nil, "parallel_tool_calls": true, "tool_choice": "auto", "tools": []dict{},
		"usage": dict{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details":  dict{"cached_tokens": u.Cached},
			"output_tokens_details": dict{"reasoning_tokens": u.Reasoning},
		},
	}
	if reason := stopWord(turn, "", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", dict{"reason": reason}
	}
	return response
}

func responsesEvents(doc rawjson.Object) [][]byte {
	var events [][]byte
	send := func(kind string, event dict) {
		kind = "response." + kind
		events = append(events, rawjson.Marshal(with(event, dict{"type": kind, "sequence_number": len(events)})))
	}
	begun := with(doc.Dict(), dict{"status": "in_progress", "output": []dict{}, "usage": nil, "incomplete_details": nil})
	send("created", dict{"response": begun})
	send("in_progress", dict{"response": begun})
	for i, v := range doc.List("output") {
		item := rawjson.Fields(v)
		at := dict{"output_index": i, "item_id": item.Str("id")}
		add := func(changes dict) {
			send("output_item.added", dict{"output_index": i, "item": with(item.Dict(), changes)})
		}
		switch item.Str("type") {
		case "message":
			add(dict{"status": "in_progress", "content": []dict{}})
			for j, part := range item.List("content") {
				at, text := with(at, dict{"content_index": j}), part.Get("text").Str
				send("content_part.added", with(at, dict{"part": with(rawjson.Fields(part).Dict(), dict{"text": ""})}))
				for _, piece := range halves(text) {
					send("output_text.delta", with(at, dict{"delta": piece, "logprobs": []dict{}}))
				}
				send("output_text.done", with(at, dict{"text": text, "logprobs": []dict{}}))
				send("content_part.done", with(at, dict{"part": rawjson.Raw(part)}))
			}
		case "function_call":
			add(dict{"status": "in_progress", "arguments": ""})
			for _, piece := range halves(item.Str("arguments")) {
				send("function_call_arguments.delta", with(at, dict{"delta": piece}))
			}
			send("function_call_arguments.done", with(at, dict{"name": item.Str("name"), "arguments": item.Str("arguments")}))
		default:
			add(nil)
		}
		send("output_item.done", dict{"output_index": i, "item": rawjson.Raw(v)})
	}
	send(cmp.Or(doc.Str("status"), "completed"), dict{"response": doc.Dict()})
	return events
}
