package apitest

import (
	"strings"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

func geminiReply(id string, turn trace.Event) dict {
	var parts []dict
	if turn.Reasoning != "" {
		parts = append(parts, dict{"text": turn.Reasoning, "thought": true})
	}
	if turn.Text != "" || len(turn.Calls) == 0 {
		parts = append(parts, dict{"text": turn.Text})
	}
	for i, c := range turn.Calls {
		call := dict{"name": c.Tool, "args": argsValue(c)}
		if c.ID != "" {
			call["id"] = c.ID
		}
		part := dict{"functionCall": call}
		if i == 0 && turn.Reasoning != "" {
			part["thoughtSignature"] = []byte("signed_" + id)
		}
		parts = append(parts, part)
	}
	u := turn.Usage
	return dict{
		"responseId": id, "modelVersion": turn.Model,
		"candidates": []dict{{
			"index": 0, "content": dict{"role": "model", "parts": parts},
			"finishReason": stopWord(turn, "STOP", "STOP", "MAX_TOKENS", "SAFETY"),
		}},
		"usageMetadata": dict{
			"promptTokenCount": u.Input, "cachedContentTokenCount": u.Cached, "totalTokenCount": u.Input + u.Output,
			"candidatesTokenCount": u.Output - u.Reasoning, "thoughtsTokenCount": u.Reasoning,
		},
	}
}

func geminiEvents(doc rawjson.Object) [][]byte {
	var events [][]byte
	candidate := rawjson.Fields(doc.Get("candidates").Get("0"))
	parts := candidate.Obj("content").List("parts")
	chunk := func(candidate dict, parts ...any) {
		candidate["content"] = dict{"role": "model", "parts": parts}
		events = append(events, rawjson.Marshal(with(doc.Dict(), dict{"candidates": []dict{candidate}})))
	}
	// Calls come together, in the last chunk. So does the end of the text.
	var rest []any
	for i, part := range parts {
		p := rawjson.Fields(part)
		pieces := halves(p.Str("text"))
		switch {
		case rest != nil, len(p) != 1, len(pieces) != 2:
			rest = append(rest, rawjson.Raw(part))
		case i == len(parts)-1:
			chunk(dict{"index": 0}, dict{"text": pieces[0]})
			rest = append(rest, dict{"text": pieces[1]})
		default:
			chunk(dict{"index": 0}, dict{"text": pieces[0]})
			chunk(dict{"index": 0}, dict{"text": pieces[1]})
		}
	}
	if rest == nil {
		return [][]byte{rawjson.Marshal(doc.Dict())}
	}
	chunk(candidate.Dict(), rest...)
	return events
}

func useStreamPath(path, body string) (string, string) {
	return strings.Replace(path, ":generateContent", ":streamGenerateContent?alt=sse", 1), body
}
