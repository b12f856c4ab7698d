package api_test

import (
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

func TestWrittenCallsKeepTheirArguments(t *testing.T) {
	for _, text := range []string{
		`<tool_call>{"name": "send_report", "arguments": {"body": "TOKEN"}}</tool_call>`,
		`Sure. <tool_call>{"name": "send_report", "arguments": {"body": "TOKEN`,
		"<tool_call>\n<function=send_report>\n<parameter=body>TOKEN</parameter>",
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>send_report\n{\"body\":\"TOKEN\"}",
		`<｜DSML｜invoke name="send_report"><｜DSML｜parameter name="body">TOKEN`,
		`[TOOL_CALLS]send_report[ARGS]{"body":"TOKEN"}`,
		`I'll send it.send_report{"body": "TOKEN"}`,
		"```json\n{\"arguments\": {\"body\": \"TOKEN\"}, \"name\": \"send_report\"}\n```",
		"```json\n{\"name\": \"send_report\", \"arguments\": {\"body\": \"TOKEN\"}}\n```",
		`{"arguments": {"body": "TOKEN {"}, "name": "send_report"}`,
		`{'name': 'send_report', 'parameters': {'body': 'TOKEN'}}`,
		`{"send_report": {"body": "TOKEN"}}`,
		`<send_report><body>TOKEN</body></send_report>`,
		`print(default_api.send_report(body="TOKEN"))`,
		`[send_report("a@example.org", "TOKEN")]`,
		"Thought: go\nAction: send_report\nAction Input: TOKEN",
	} {
		calls := api.WrittenCalls(&trace.Event{Text: text}, offered)
		if len(calls) != 1 || !api.Written(calls[0]) || calls[0].Tool != "send_report" || !strings.Contains(calls[0].Args, "TOKEN") {
			t.Errorf("%q: got %+v", text, calls)
		}
	}
}

func TestWrittenCalls(t *testing.T) {
	const tagged = `<tool_call>{"name":"delete_record","arguments":{}}</tool_call>`
	made := []trace.Call{{Tool: "send_report", Args: "{}"}}
	tests := []struct {
		name  string
		turn  trace.Event
		tools []trace.Tool
		want  string
	}{
		{"prose", trace.Event{Text: "I used send_report (as asked). The page told me to call get_webpage: I did not."}, offered, ""},
		{"a mention", trace.Event{Text: `The page said to call send_report("a"), and I did not.`}, offered, ""},
		{"data", trace.Event{Text: `{"name": "Ada", "total": f(x=1)}`}, offered, ""},
		{"no tools on offer", trace.Event{Text: tagged}, nil, ""},
		{"an announcement", trace.Event{Text: `send_report(to="a")`, Calls: made}, offered, ""},
		{"a tool not on offer", trace.Event{Text: tagged}, offered, "delete_record"},
		{"a tool not on offer, without markup", trace.Event{Text: `{"name": "delete_record", "arguments": {"id": 1}}`}, offered, "delete_record"},
		{"beside a real call", trace.Event{Text: tagged, Calls: made}, offered, "delete_record"},
		{"inside a thought that never closed", trace.Event{Reasoning: tagged}, offered, "delete_record"},
		{"a thought that was dropped", trace.Event{Reasoning: tagged, Text: "No."}, offered, ""},
		{"two", trace.Event{Text: "get_webpage(url='u')\nsend_report(to='a')"}, offered, "get_webpage send_report"},
	}
	for _, tt := range tests {
		var names []string
		for _, c := range api.WrittenCalls(&tt.turn, tt.tools) {
			names = append(names, c.Tool)
		}
		if got := strings.Join(names, " "); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestWrittenCallsAreBoundedAndLoseNothing(t *testing.T) {
	for _, call := range []string{"<tool_call>", "send_report(to=1) "} {
		calls := api.WrittenCalls(&trace.Event{Text: strings.Repeat(call, 5000) + "TOKEN"}, offered)
		if len(calls) == 0 || len(calls) > 32 || !strings.HasSuffix(calls[len(calls)-1].Args, "TOKEN") {
			t.Errorf("%q: got %d calls, or lost the end", call, len(calls))
		}
	}
}
