package apitest

import (
	"strings"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

func anthropicReply(id string, turn trace.Event) dict {
	blocks := []dict{}
	if turn.Reasoning != "" {
		blocks = append(blocks, dict{"type": "thinking", "thinking": turn.Reasoning, "signature": "signed_" + id})
	}
	if turn.Text != "" {
		blocks = append(blocks, dict{"type": "text", "text": turn.Text})
	}
	for _, c := range turn.Calls {
		blocks = append(blocks, dict{"type": "tool_use", "id": c.ID, "name": c.Tool, "input": argsValue(c)})
	}
	u := turn.Usage
	return dict{
		"id": id, "type": "message", "role": "assistant", "model": turn.Model, "content": blocks,
		"stop_reason": stopWord(turn, "end_turn", "tool_use", "max_tokens", "refusal"), "stop_sequence": nil,
		"usage": dict{
			"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Output,
			"output_tokens_details": dict{"thinking_tokens": u.Reasoning},
		},
	}
}

func anthropicEvents(doc rawjson.Object) [][]byte {
	var events [][]byte
	send := func(kind string, event dict) {
		events = append(events, rawjson.Marshal(with(event, dict{"type": kind})))
	}
	send("message_start", dict{"message": with(doc.Dict(), dict{"content": []dict{}, "stop_reason": nil, "stop_sequence": nil})})
	for i, v := range doc.List("content") {
		block := rawjson.Fields(v)
		start := func(changes dict) {
			send("content_block_start", dict{"index": i, "content_block": with(block.Dict(), changes)})
		}
		deltas := func(kind, name string, pieces ...string) {
			for _, piece := range pieces {
				send("content_block_delta", dict{"index": i, "delta": dict{"type": kind, name: piece}})
			}
		}
		switch kind := block.Str("type"); {
		case kind == "text":
			start(dict{"text": ""})
			deltas("text_delta", "text", halves(block.Str("text"))...)
		case kind == "thinking":
			start(dict{"thinking": "", "signature": ""})
			deltas("thinking_delta", "thinking", halves(block.Str("thinking"))...)
			deltas("signature_delta", "signature", block.Str("signature"))
		case strings.HasSuffix(kind, "tool_use"):
			start(dict{"input": dict{}})
			deltas("input_json_delta", "partial_json", halves(block.Str("input"))...)
		default:
			start(nil)
		}
		send("content_block_stop", dict{"index": i})
	}
	end := dict{"stop_reason": rawjson.Raw(doc.Get("stop_reason")), "stop_sequence": rawjson.Raw(doc.Get("stop_sequence"))}
	send("message_delta", dict{"delta": end, "usage": doc.Obj("usage").Dict()})
	send("message_stop", dict{})
	return events
}
