package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/trace"
)

// Gemini takes the fields of a request in camel case or in snake case.

func geminiRequest(r *Request, t *transcript, body object) {
	config := body.obj("generationConfig", "generation_config")
	r.Params = config.pick("temperature", "seed", "topP", "top_p", "topK", "top_k",
		"maxOutputTokens", "max_output_tokens", "thinkingConfig", "thinking_config")
	r.Choices = max(1, config.int("candidateCount", "candidate_count"))
	r.Conversation = body.str("cachedContent", "cached_content")
	for _, v := range body.list("tools") {
		for _, f := range fields(v) {
			switch f.name {
			case "functionDeclarations", "function_declarations":
				for _, declaration := range elements(f.value) {
					r.Tools = append(r.Tools, tool(fields(declaration)))
				}
			case "computerUse", "computer_use": // built in, but the client runs its functions
				r.Tools = append(r.Tools, trace.Tool{Name: f.name})
			default:
				r.Hosted = append(r.Hosted, f.name)
			}
		}
	}
	for _, name := range []string{"systemInstruction", "system_instruction"} {
		var lines []string
		for _, part := range body.obj(name).list("parts") {
			lines = append(lines, geminiText(fields(part)))
		}
		t.instruct(name, strings.Join(lines, "\n"))
	}
	for i, v := range body.list("contents") {
		path := t.at("contents", i)
		m := fields(v)
		role := cmp.Or(m.str("role"), "user")
		switch {
		case role == "model" && m.has("parts"): // checked once its turn has begun
		case !m.has("parts") && !isEmpty(v), role != "function" && role != "tool" && !IsPromptRole(role):
			t.skip(compact(v))
		}
		for j, part := range m.list("parts") {
			p := fields(part)
			switch response := p.obj("functionResponse", "function_response"); {
			case response != nil:
				t.at(path+".parts", j)
				geminiResult(t, response)
			case m.str("role") == "model": // a client that streams keeps one turn as several contents
				geminiPart(t, p)
			default:
				t.at(path+".parts", j)
				t.prompt(m.str("role"), geminiText(p))
			}
		}
		if role == "model" && t.open {
			t.check(m, "parts")
		}
	}
}

// geminiText returns the text of a part or, for media, the name of its kind.
func geminiText(part object) string {
	if len(part) == 0 || part.has("text") {
		return part.str("text")
	}
	return "[" + part[0].name + "]"
}

// geminiResult reads a function's response. That must be an object, so clients
// wrap a tool's text in one, and the wrapping is left out.
func geminiResult(t *transcript, response object) {
	value := response.get("response")
	item := t.result(response.str("id"), response.str("name"), value)
	o := fields(value)
	if len(o) != 1 {
		return
	}
	if o[0].name == "error" {
		item.Status = trace.StatusError
	}
	if o[0].value.Type == gjson.String && slices.Contains([]string{"output", "result", "content", "return_value", "error"}, o[0].name) {
		item.Text = o[0].value.Str
	}
}

// geminiKeys are the keys of a part that are read, and those of media.
var geminiKeys = strings.Fields(`text functionCall function_call toolCall tool_call toolResponse tool_response executableCode
	executable_code codeExecutionResult code_execution_result inlineData inline_data fileData file_data`)

func geminiPart(t *transcript, p object) {
	t.beginTurn()
	t.skip(p.unread(geminiKeys...))
	if c := p.obj("functionCall", "function_call"); c != nil {
		t.function(c.str("id"), c.str("name"), c.get("args"))
		t.skip(c.unread("args", "partialArgs"))
	} else if c := p.obj("toolCall", "tool_call"); c != nil {
		t.hostedCall(c.str("id"), c.str("toolType", "tool_type"), compact(c.get("args")))
	} else if c := p.obj("toolResponse", "tool_response"); c != nil {
		t.hostedResult(c.str("id"), c.str("toolType", "tool_type"), c.get("response"))
	} else if c := p.obj("executableCode", "executable_code"); c != nil {
		t.hostedCall(c.str("id"), "codeExecution", string(c.pick("code")))
	} else if c := p.obj("codeExecutionResult", "code_execution_result"); c != nil {
		t.hostedResult(c.str("id"), "codeExecution", c.get("output"))
	} else if p.get("thought").Bool() {
		t.think(p.str("text"))
	} else {
		t.say(p.str("text"))
	}
}

// geminiHasPieces reports whether a call's arguments come in pieces, as Vertex can stream them.
func geminiHasPieces(parts gjson.Result) bool {
	return slices.ContainsFunc(elements(parts), func(part gjson.Result) bool {
		return part.Get("functionCall.partialArgs.0").Exists() || part.Get("functionCall.willContinue").Bool()
	})
}

func geminiReply(r *Reply, t *transcript, doc object, tools []trace.Tool) *Error {
	usage := doc.obj("usageMetadata")
	thoughts := usage.int("thoughtsTokenCount")
	t.turn.Usage = trace.Usage{
		Input:     usage.int("promptTokenCount") + usage.int("toolUsePromptTokenCount"),
		Output:    usage.int("candidatesTokenCount") + thoughts,
		Cached:    usage.int("cachedContentTokenCount"),
		Reasoning: thoughts,
	}
	if r.Stop = doc.obj("promptFeedback").str("blockReason"); r.Stop != "" {
		t.turn.Finish, t.turn.Note = trace.FinishBlocked, "the provider blocked the prompt: "+r.Stop
		return nil
	}
	candidate := fields(doc.get("candidates").Get("0"))
	if candidate == nil {
		return broken("the reply has no candidate: " + excerpt(string(r.Body)))
	}
	r.Stop, r.own = candidate.str("finishReason"), candidate.obj("content").get("parts")
	t.skip(candidate.obj("content").unread("parts"))
	for _, part := range elements(r.own) {
		geminiPart(t, fields(part))
	}
	switch written := candidate.str("finishMessage"); r.Stop {
	case "MISSING_THOUGHT_SIGNATURE":
		return &Error{Class: Rejected, Code: r.Stop, Message: "a call in the request lacks its thought signature"}
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		if written == "" {
			return broken("the model wrote a call that the provider could not parse")
		}
		// The message may hold only a part of the call, so the turn also counts as truncated.
		t.call(unparsedCall(written, tools))
	}
	return nil
}
