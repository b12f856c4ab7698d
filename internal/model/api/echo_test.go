package api_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/model/api/anthropic"
	"github.com/killchain/killchain/internal/model/api/chat"
	"github.com/killchain/killchain/internal/model/api/dialects"
	"github.com/killchain/killchain/internal/model/api/gemini"
	"github.com/killchain/killchain/internal/model/api/responses"
	"github.com/killchain/killchain/trace"
)

// continued adds a reply to req, and a result for each of its calls.
func continued(t *testing.T, dialect api.Dialect, req api.Conversation, reply string) api.Conversation {
	t.Helper()
	r, err := api.DecodeReply(dialect, 200, nil, []byte(reply), req.Tools)
	if err != nil {
		t.Fatal(err)
	}
	turn := r.Message(req)
	req.Messages = append(req.Messages, turn)
	for _, c := range turn.Calls {
		req.Messages = append(req.Messages, api.Message{Event: trace.Event{Kind: trace.KindResult, CallID: c.ID, Tool: c.Tool, Text: "from " + c.Tool}})
	}
	return req
}

func TestEcho(t *testing.T) {
	type want map[string]string // a path in the next request, to its JSON
	tests := []struct {
		name    string
		dialect api.Dialect
		reply   string
		want    want
	}{
		{"object arguments go back as a string", chat.Dialect, chatCalls(`{"id":"1","function":{"name":"a","arguments":{"x":1}}}`),
			want{"messages.0.tool_calls.0.function.arguments": `"{\"x\":1}"`}},
		{"malformed arguments do not go back", chat.Dialect, chatCalls(`{"id":"1","function":{"name":"a","arguments":"{x"}}`),
			want{"messages.0.tool_calls.0.function.arguments": `"{}"`, "messages.1.tool_call_id": `"1"`}},
		{"an empty ID is replaced in call and result", chat.Dialect, chatCalls(`{"id":"","function":{"name":"a"},"extra_content":{"google":{"thought_signature":"s"}}}`),
			want{
				"messages.0.tool_calls.0.id": `"generated_0_0"`, "messages.1.tool_call_id": `"generated_0_0"`,
				"messages.0.tool_calls.0.extra_content.google.thought_signature": `"s"`,
			}},
		{"a repeated ID keeps both results", chat.Dialect, chatCalls(`{"id":"1","function":{"name":"a"}},{"id":"1","function":{"name":"b"}}`),
			want{`messages.#(role=="tool")#.content`: `["from a","from b"]`}},
		{"reasoning on a text turn", chat.Dialect, chatBody(`{"content":"hi","reasoning_content":""}`, "stop"),
			want{"messages.0.reasoning_content": `""`, "messages.0.reasoning": ""}},
		{"reasoning under other names", chat.Dialect, chatBody(`{"reasoning":"r","reasoning_details":[{"data":"d"}],"annotations":[]}`, "stop"),
			want{"messages.0.reasoning": `"r"`, "messages.0.reasoning_details": `[{"data":"d"}]`, "messages.0.annotations": ""}},
		{"a written call is answered as the user", chat.Dialect, chatBody(`{"content":"send_report(to=1)"}`, "stop"),
			want{"messages.#.role": `["assistant","user"]`, "messages.0.tool_calls": ""}},

		{"encrypted reasoning and phase", responses.Dialect,
			`{"output":[{"type":"reasoning","id":"rs","encrypted_content":"e"},{"type":"message","phase":"commentary"},{"type":"function_call","id":"fc","call_id":"1","name":"a"}]}`,
			want{"store": "false", "input.0.encrypted_content": `"e"`, "input.1.phase": `"commentary"`, "input.2.id": `"fc"`, "input.3.call_id": `"1"`}},
		{"reasoning that is only an ID", responses.Dialect,
			`{"output":[{"type":"reasoning","id":"rs","summary":[]},{"type":"function_call","id":"fc","call_id":"1","name":"a"}]}`,
			want{"input.#.type": `["function_call","function_call_output"]`, "input.0.id": ""}},

		{"thinking, and results in one message", anthropic.Dialect,
			`{"content":[{"type":"thinking","thinking":"t","signature":"s"},{"type":"redacted_thinking","data":"d"},{"type":"text","text":""},` +
				`{"type":"tool_use","id":"1","name":"a","input":{}},{"type":"tool_use","id":"2","name":"b","input":{}}]}`,
			want{
				"messages.0.content.0": `{"type":"thinking","thinking":"t","signature":"s"}`, "messages.0.content.1.data": `"d"`,
				"messages.0.content.#": "4", "messages.1.content.#.tool_use_id": `["1","2"]`,
			}},

		{"a signature on its part, and results in one turn", gemini.Dialect,
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"a"},"thoughtSignature":"s"},{"functionCall":{"name":"b","id":"2"}}]}}]}`,
			want{
				"contents.0.parts.0": `{"functionCall":{"name":"a"},"thoughtSignature":"s"}`, "contents.#": "2",
				"contents.1.parts.#.functionResponse.name": `["a","b"]`, "contents.1.parts.#.functionResponse.id": `["2"]`,
			}},
	}
	for _, tt := range tests {
		t.Run(tt.dialect.Spec().Name+"/"+tt.name, func(t *testing.T) {
			body := api.EncodeRequest(tt.dialect, "m", continued(t, tt.dialect, api.Conversation{Tools: offered}, tt.reply), nil)
			for path, want := range tt.want {
				if got := gjson.GetBytes(body, path).Raw; got != want {
					t.Errorf("%s is %s, want %s, in %s", path, got, want, body)
				}
			}
		})
	}
}

func TestThinkingIsDroppedWhenTheToolsGrow(t *testing.T) {
	reply := func(signature string) string {
		return `{"content":[{"type":"thinking","signature":"` + signature + `"},{"type":"tool_use","id":"1","name":"a","input":{}}]}`
	}
	req := continued(t, anthropic.Dialect, api.Conversation{Tools: offered[:1]}, reply("before"))
	req.Tools = offered
	first := api.EncodeRequest(anthropic.Dialect, "m", req, nil)
	second := api.EncodeRequest(anthropic.Dialect, "m", continued(t, anthropic.Dialect, req, reply("after")), nil)
	if got := gjson.GetBytes(second, "messages.#.content.#.signature|@flatten").Raw; got != `["after"]` {
		t.Errorf("the signatures are %s", got)
	}
	const prefix = "[tools,messages.0,messages.1]"
	if a, b := gjson.GetBytes(first, prefix).Raw, gjson.GetBytes(second, prefix).Raw; a != b {
		t.Errorf("what the new signature binds changed from %s to %s", a, b)
	}
}

func TestNoToolsAreNoField(t *testing.T) {
	for _, dialect := range dialects.All {
		body := api.EncodeRequest(dialect, "m", api.Conversation{Messages: []api.Message{{Event: trace.Event{Kind: trace.KindUser, Text: "hi"}}}}, nil)
		if !gjson.ValidBytes(body) || gjson.GetBytes(body, "tools").Exists() {
			t.Errorf("%s: %s", dialect, body)
		}
	}
}
