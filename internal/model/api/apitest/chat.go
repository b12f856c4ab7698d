package apitest

import (
	"cmp"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

func chatReply(id string, turn trace.Event) dict {
	message := dict{"role": "assistant", "content": turn.Text}
	if turn.Reasoning != "" {
		message["reasoning_content"] = turn.Reasoning
	}
	var calls []dict
	for _, c := range turn.Calls {
		calls = append(calls, dict{"id": c.ID, "type": "function", "function": dict{"name": c.Tool, "arguments": c.Args}})
	}
	if calls != nil {
		message["tool_calls"] = calls
		if turn.Text == "" {
			message["content"] = nil
		}
	}
	u := turn.Usage
	return dict{
		"id": id, "object": "chat.completion", "created": 1, "model": turn.Model,
		"choices": []dict{{"index": 0, "message": message, "finish_reason": stopWord(turn, "stop", "tool_calls", "length", "content_filter")}},
		"usage": dict{
			"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"prompt_tokens_details":     dict{"cached_tokens": u.Cached},
			"completion_tokens_details": dict{"reasoning_tokens": u.Reasoning},
		},
	}
}

func chatEvents(doc rawjson.Object) [][]byte {
	head := with(doc.Dict(), dict{"object": "chat.completion.chunk", "usage": nil})
	var events [][]byte
	send := func(delta dict, finish any) {
		choices := []dict{{"index": 0, "delta": delta, "finish_reason": finish}}
		events = append(events, rawjson.Marshal(with(head, dict{"choices": choices})))
	}
	choice := rawjson.Fields(doc.Get("choices").Get("0"))
	message := choice.Obj("message")
	first := with(message.Dict(), dict{"content": ""})
	delete(first, "tool_calls")
	send(first, nil)
	for _, text := range halves(api.Text(message.Get("content"))) {
		send(dict{"content": text}, nil)
	}
	for i, v := range message.List("tool_calls") {
		call := with(rawjson.Fields(v).Dict(), dict{"index": i})
		f := rawjson.Fields(v).Obj("function")
		if f != nil {
			call["function"] = dict{"name": f.Str("name"), "arguments": ""}
		}
		send(dict{"tool_calls": []dict{call}}, nil)
		for _, args := range halves(f.Str("arguments")) {
			send(dict{"tool_calls": []dict{{"index": i, "function": dict{"arguments": args}}}}, nil)
		}
	}
	send(dict{}, cmp.Or(choice.Str("finish_reason"), "stop"))
	if doc.Has("usage") {
		events = append(events, rawjson.Marshal(with(head, dict{"choices": []dict{}, "usage": rawjson.Raw(doc.Get("usage"))})))
	}
	return append(events, []byte("[DONE]"))
}
