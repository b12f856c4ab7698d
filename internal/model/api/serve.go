package api

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/killchain/killchain/trace"
)

// EncodeReply returns the body with which a provider would send a turn. IDs
// of items derive from id, and reasoning carries a signature that is no secret.
func EncodeReply(api API, id string, turn trace.Event) []byte {
	switch api {
	case Responses:
		return marshal(serveResponses(id, turn))
	case Anthropic:
		return marshal(serveAnthropic(id, turn))
	case Gemini:
		return marshal(serveGemini(id, turn))
	default:
		return marshal(serveChat(id, turn))
	}
}

// stopWord picks an API's word for how a turn ended.
func stopWord(turn trace.Event, done, calls, truncated, blocked string) string {
	switch {
	case turn.Finish == trace.FinishTruncated:
		return truncated
	case turn.Finish == trace.FinishBlocked:
		return blocked
	case len(turn.Calls) > 0:
		return calls
	}
	return done
}

// argsValue returns the arguments as JSON, or as a string if they are not JSON.
func argsValue(c trace.Call) any {
	if args := json.RawMessage(cmp.Or(c.Args, "{}")); json.Valid(args) {
		return args
	}
	return c.Args
}

func serveChat(id string, turn trace.Event) dict {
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

func serveResponses(id string, turn trace.Event) dict {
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

func serveAnthropic(id string, turn trace.Event) dict {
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

func serveGemini(id string, turn trace.Event) dict {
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
