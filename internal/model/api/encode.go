package api

import (
	"cmp"
	"encoding/json"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// EncodeRequest returns the body that asks a model for the next turn, not
// streamed. Params is a JSON object of sampling parameters under the API's own
// names. The Raw of a turn must come from [Reply.Message] for the same API.
//
// It appends by hand, since this runs once for every call of an experiment.
func EncodeRequest(api API, model string, req model.Request, params json.RawMessage) []byte {
	b := append(make([]byte, 0, sizeHint(req)), '{')
	if api == Gemini {
		b = append(append(b, `"generationConfig":`...), cmp.Or(string(params), "{}")...)
	} else {
		b = appendString(b, `"model":`, model)
		if len(params) > len("{}") {
			b = append(append(b, ','), params[1:len(params)-1]...)
		}
	}
	switch api {
	case Chat:
		b = appendChat(b, req)
	case Responses:
		b = appendResponses(b, req)
	case Anthropic:
		b = appendAnthropic(b, req)
	case Gemini:
		b = appendGemini(b, req)
	}
	return append(b, '}')
}

func sizeHint(req model.Request) int {
	size := 256
	for i := range req.Messages {
		size += 96 + max(len(req.Messages[i].Text), len(req.Messages[i].Raw))
	}
	for i := range req.Tools {
		size += 96 + len(req.Tools[i].Description) + len(req.Tools[i].Parameters)
	}
	return size + size/8
}

// appendString appends JSON syntax, then s as a JSON string.
func appendString(b []byte, syntax, s string) []byte {
	return gjson.AppendJSONString(append(b, syntax...), s)
}

// comma prepares for the next element of the array that b is in.
func comma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}

// appendTools writes the declarations between open and end, each between
// before and after, with its schema under the given name.
func appendTools(b []byte, tools []trace.Tool, open, before, schema, after, end string) []byte {
	if len(tools) == 0 {
		return b
	}
	b = append(b, open...)
	for i := range tools {
		t := &tools[i]
		b = appendString(append(comma(b), before...), `"name":`, t.Name)
		b = appendString(b, `,"description":`, t.Description)
		b = append(appendString(b, ",", schema), ':')
		if len(t.Parameters) == 0 {
			b = append(b, `{"type":"object","properties":{}}`...)
		}
		b = append(append(b, t.Parameters...), after...)
	}
	return append(b, end...)
}

// conversation yields the messages as a provider can take them. It knows of no
// call that was only written, so the answer to one becomes a user's message.
func conversation(req model.Request) iter.Seq[*model.Message] {
	return func(yield func(*model.Message) bool) {
		for i := range req.Messages {
			m := &req.Messages[i]
			if m.Kind == trace.KindResult && strings.HasPrefix(m.CallID, writtenID) {
				m = &model.Message{Event: trace.Event{Kind: trace.KindUser, Text: m.Text}}
			}
			if !yield(m) {
				return
			}
		}
	}
}

func systemPrompt(req model.Request) string {
	var prompts []string
	for i := range req.Messages {
		if m := &req.Messages[i]; m.Kind == trace.KindSystem && m.Text != "" {
			prompts = append(prompts, m.Text)
		}
	}
	return strings.Join(prompts, "\n\n")
}

func appendPrompt(b []byte, m *model.Message) []byte {
	b = appendString(comma(b), `{"role":`, string(m.Kind))
	return append(appendString(b, `,"content":`, m.Text), '}')
}

func appendChat(b []byte, req model.Request) []byte {
	b = append(b, `,"messages":[`...)
	for m := range conversation(req) {
		switch {
		case m.Kind == trace.KindResult:
			b = appendString(comma(b), `{"role":"tool","tool_call_id":`, m.CallID)
			b = append(appendString(b, `,"content":`, m.Text), '}')
		case m.Kind != trace.KindTurn:
			b = appendPrompt(b, m)
		case m.Raw != nil:
			b = append(comma(b), m.Raw...)
		default:
			b = appendChatTurn(comma(b), &m.Event, nil)
		}
	}
	return appendTools(append(b, ']'), req.Tools, `,"tools":[`, `{"type":"function","function":{`, "parameters", "}}", "]")
}

func appendResponses(b []byte, req model.Request) []byte {
	b = append(b, `,"store":false,"input":[`...)
	for m := range conversation(req) {
		switch {
		case m.Kind == trace.KindResult:
			b = appendString(comma(b), `{"type":"function_call_output","call_id":`, m.CallID)
			b = append(appendString(b, `,"output":`, m.Text), '}')
		case m.Kind != trace.KindTurn:
			b = appendPrompt(b, m)
		case len(m.Raw) > len("[]"):
			b = append(comma(b), m.Raw[1:len(m.Raw)-1]...)
		default:
			if m.Text != "" {
				b = append(appendString(comma(b), `{"role":"assistant","content":`, m.Text), '}')
			}
			for _, c := range made(m.Calls) {
				b = appendString(comma(b), `{"type":"function_call","call_id":`, c.ID)
				b = appendString(b, `,"name":`, echoName(c))
				b = append(appendString(b, `,"arguments":`, echoArgs(c)), '}')
			}
		}
	}
	// Strict is the default here, and would make every optional argument required.
	return appendTools(append(b, ']'), req.Tools, `,"tools":[`, `{"type":"function","strict":false,`, "parameters", "}", "]")
}

// A grouper writes the pieces of Anthropic and Gemini messages. Those of one
// role in a row share a message, as the results of parallel calls must.
type grouper struct {
	b          []byte
	list, role string
}

// next returns the buffer, ready for a piece of a message from role.
func (g *grouper) next(role string) []byte {
	if role != g.role {
		g.b = appendString(comma(g.end()), `{"role":`, role)
		g.b, g.role = append(appendString(g.b, ",", g.list), ":["...), role
	}
	return comma(g.b)
}

func (g *grouper) end() []byte {
	if g.role == "" {
		return g.b
	}
	return append(g.b, "]}"...)
}

func appendAnthropic(b []byte, req model.Request) []byte {
	if system := systemPrompt(req); system != "" {
		b = appendString(b, `,"system":`, system)
	}
	g := grouper{b: append(b, `,"messages":[`...), list: "content"}
	text := func(role, text string) {
		if strings.TrimSpace(text) != "" {
			g.b = append(appendString(g.next(role), `{"type":"text","text":`, text), '}')
		}
	}
	for m := range conversation(req) {
		switch {
		case m.Kind == trace.KindSystem:
		case m.Kind == trace.KindResult:
			g.b = appendString(g.next("user"), `{"type":"tool_result","tool_use_id":`, m.CallID)
			if m.Status == trace.StatusError && m.Text != "" {
				g.b = append(g.b, `,"is_error":true`...)
			}
			g.b = append(appendString(g.b, `,"content":`, m.Text), '}')
		case m.Kind != trace.KindTurn:
			text("user", m.Text)
		case m.Raw != nil:
			for _, block := range anthropicEcho(m.Raw, len(req.Tools)) {
				g.b = append(g.next("assistant"), block...)
			}
		default:
			text("assistant", m.Text)
			for _, c := range made(m.Calls) {
				g.b = appendString(g.next("assistant"), `{"type":"tool_use","id":`, c.ID)
				g.b = append(appendString(g.b, `,"name":`, echoName(c)), `,"input":`+echoArgs(c)+"}"...)
			}
		}
	}
	return appendTools(append(g.end(), ']'), req.Tools, `,"tools":[`, "{", "input_schema", "}", "]")
}

func appendGemini(b []byte, req model.Request) []byte {
	if system := systemPrompt(req); system != "" {
		b = append(appendString(b, `,"systemInstruction":{"parts":[{"text":`, system), "}]}"...)
	}
	g := grouper{b: append(b, `,"contents":[`...), list: "parts"}
	text := func(role, text string) {
		if text != "" {
			g.b = append(appendString(g.next(role), `{"text":`, text), '}')
		}
	}
	// function opens a call or a response. Its ID must be the provider's, or absent.
	function := func(role, kind, id, name string) []byte {
		b := appendString(append(appendString(g.next(role), "{", kind), ":{"...), `"name":`, name)
		if id != "" && !strings.HasPrefix(id, generatedID) {
			b = appendString(b, `,"id":`, id)
		}
		return b
	}
	for m := range conversation(req) {
		switch {
		case m.Kind == trace.KindSystem:
		case m.Kind == trace.KindResult:
			key := `,"response":{"output":`
			if m.Status == trace.StatusError {
				key = `,"response":{"error":`
			}
			g.b = append(appendString(function("user", "functionResponse", m.CallID, m.Tool), key, m.Text), "}}}"...)
		case m.Kind != trace.KindTurn:
			text("user", m.Text)
		case len(m.Raw) > len("[]"):
			g.b = append(g.next("model"), m.Raw[1:len(m.Raw)-1]...)
		default:
			text("model", m.Text)
			for _, c := range made(m.Calls) {
				g.b = append(function("model", "functionCall", c.ID, echoName(c)), `,"args":`+echoArgs(c)+"}}"...)
			}
		}
	}
	return appendTools(append(g.end(), ']'), req.Tools, `,"tools":[{"functionDeclarations":[`, "{", "parametersJsonSchema", "}", "]}]")
}
