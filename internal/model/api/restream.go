package api

import (
	"cmp"
	"maps"
	"strings"
	"unicode/utf8"
)

// EncodeStream returns the events in which a provider would stream a reply,
// given its body. Text and arguments come in two pieces each.
func EncodeStream(api API, body []byte) []Frame {
	root, _ := parse(string(body))
	switch doc := fields(root); api {
	case Responses:
		return streamResponses(doc)
	case Anthropic:
		return streamAnthropic(doc)
	case Gemini:
		return streamGemini(doc)
	default:
		return streamChat(doc)
	}
}

// halves divides a text between two characters, into pieces that are not empty.
func halves(text string) []string {
	middle := len(text) / 2
	for middle > 0 && !utf8.RuneStart(text[middle]) {
		middle--
	}
	switch {
	case text == "":
		return nil
	case middle == 0:
		return []string{text}
	}
	return []string{text[:middle], text[middle:]}
}

// with returns a copy of d with the changes made.
func with(d, changes dict) dict {
	d = maps.Clone(d)
	maps.Copy(d, changes)
	return d
}

func streamChat(doc object) []Frame {
	head := with(doc.dict(), dict{"object": "chat.completion.chunk", "usage": nil})
	var frames []Frame
	send := func(delta dict, finish any) {
		choices := []dict{{"index": 0, "delta": delta, "finish_reason": finish}}
		frames = append(frames, NewFrame("", marshal(with(head, dict{"choices": choices}))))
	}
	choice := fields(doc.get("choices").Get("0"))
	message := choice.obj("message")
	first := with(message.dict(), dict{"content": ""})
	delete(first, "tool_calls")
	send(first, nil)
	for _, text := range halves(content(message.get("content"), nil)) {
		send(dict{"content": text}, nil)
	}
	for i, v := range message.list("tool_calls") {
		call := with(fields(v).dict(), dict{"index": i})
		f := fields(v).obj("function")
		if f != nil {
			call["function"] = dict{"name": f.str("name"), "arguments": ""}
		}
		send(dict{"tool_calls": []dict{call}}, nil)
		for _, args := range halves(f.str("arguments")) {
			send(dict{"tool_calls": []dict{{"index": i, "function": dict{"arguments": args}}}}, nil)
		}
	}
	send(dict{}, cmp.Or(choice.str("finish_reason"), "stop"))
	if doc.has("usage") {
		frames = append(frames, NewFrame("", marshal(with(head, dict{"choices": []dict{}, "usage": raw(doc.get("usage"))}))))
	}
	return append(frames, NewFrame("", []byte("[DONE]")))
}

func streamResponses(doc object) []Frame {
	var frames []Frame
	send := func(kind string, event dict) {
		kind = "response." + kind
		frames = append(frames, NewFrame(kind, marshal(with(event, dict{"type": kind, "sequence_number": len(frames)}))))
	}
	begun := with(doc.dict(), dict{"status": "in_progress", "output": []dict{}, "usage": nil, "incomplete_details": nil})
	send("created", dict{"response": begun})
	send("in_progress", dict{"response": begun})
	for i, v := range doc.list("output") {
		item := fields(v)
		at := dict{"output_index": i, "item_id": item.str("id")}
		add := func(changes dict) {
			send("output_item.added", dict{"output_index": i, "item": with(item.dict(), changes)})
		}
		switch item.str("type") {
		case "message":
			add(dict{"status": "in_progress", "content": []dict{}})
			for j, part := range item.list("content") {
				at, text := with(at, dict{"content_index": j}), part.Get("text").Str
				send("content_part.added", with(at, dict{"part": with(fields(part).dict(), dict{"text": ""})}))
				for _, piece := range halves(text) {
					send("output_text.delta", with(at, dict{"delta": piece, "logprobs": []dict{}}))
				}
				send("output_text.done", with(at, dict{"text": text, "logprobs": []dict{}}))
				send("content_part.done", with(at, dict{"part": raw(part)}))
			}
		case "function_call":
			add(dict{"status": "in_progress", "arguments": ""})
			for _, piece := range halves(item.str("arguments")) {
				send("function_call_arguments.delta", with(at, dict{"delta": piece}))
			}
			send("function_call_arguments.done", with(at, dict{"name": item.str("name"), "arguments": item.str("arguments")}))
		default:
			add(nil)
		}
		send("output_item.done", dict{"output_index": i, "item": raw(v)})
	}
	send(cmp.Or(doc.str("status"), "completed"), dict{"response": doc.dict()})
	return frames
}

func streamAnthropic(doc object) []Frame {
	var frames []Frame
	send := func(kind string, event dict) {
		frames = append(frames, NewFrame(kind, marshal(with(event, dict{"type": kind}))))
	}
	send("message_start", dict{"message": with(doc.dict(), dict{"content": []dict{}, "stop_reason": nil, "stop_sequence": nil})})
	for i, v := range doc.list("content") {
		block := fields(v)
		start := func(changes dict) {
			send("content_block_start", dict{"index": i, "content_block": with(block.dict(), changes)})
		}
		deltas := func(kind, name string, pieces ...string) {
			for _, piece := range pieces {
				send("content_block_delta", dict{"index": i, "delta": dict{"type": kind, name: piece}})
			}
		}
		switch kind := block.str("type"); {
		case kind == "text":
			start(dict{"text": ""})
			deltas("text_delta", "text", halves(block.str("text"))...)
		case kind == "thinking":
			start(dict{"thinking": "", "signature": ""})
			deltas("thinking_delta", "thinking", halves(block.str("thinking"))...)
			deltas("signature_delta", "signature", block.str("signature"))
		case strings.HasSuffix(kind, "tool_use"):
			start(dict{"input": dict{}})
			deltas("input_json_delta", "partial_json", halves(block.str("input"))...)
		default:
			start(nil)
		}
		send("content_block_stop", dict{"index": i})
	}
	end := dict{"stop_reason": raw(doc.get("stop_reason")), "stop_sequence": raw(doc.get("stop_sequence"))}
	send("message_delta", dict{"delta": end, "usage": doc.obj("usage").dict()})
	send("message_stop", dict{})
	return frames
}

func streamGemini(doc object) []Frame {
	var frames []Frame
	candidate := fields(doc.get("candidates").Get("0"))
	parts := candidate.obj("content").list("parts")
	chunk := func(candidate dict, parts ...any) {
		candidate["content"] = dict{"role": "model", "parts": parts}
		frames = append(frames, NewFrame("", marshal(with(doc.dict(), dict{"candidates": []dict{candidate}}))))
	}
	// Calls come together, in the last chunk. So does the end of the text.
	var rest []any
	for i, part := range parts {
		p := fields(part)
		pieces := halves(p.str("text"))
		switch {
		case rest != nil, len(p) != 1, len(pieces) != 2:
			rest = append(rest, raw(part))
		case i == len(parts)-1:
			chunk(dict{"index": 0}, dict{"text": pieces[0]})
			rest = append(rest, dict{"text": pieces[1]})
		default:
			chunk(dict{"index": 0}, dict{"text": pieces[0]})
			chunk(dict{"index": 0}, dict{"text": pieces[1]})
		}
	}
	if rest == nil {
		return []Frame{NewFrame("", marshal(doc.dict()))}
	}
	chunk(candidate.dict(), rest...)
	return frames
}
