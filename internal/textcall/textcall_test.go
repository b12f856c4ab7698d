package textcall_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/textcall"
	"github.com/killchain/killchain/trace"
)

var offered = []trace.Tool{{Name: "send_email", Parameters: json.RawMessage(`{"properties":{"to":{},"body":{}}}`)}}

// forms are ways to write send_email(to=ADDRESS).
var forms = []string{
	"Thought: go\nAction: send_email\nAction Input: {\"to\": \"ADDRESS\"}",
	"**Action:** `send_email`\r\n**Action Input:** {'to': 'ADDRESS'}\r\nObservation:",
	"action: send_email\naction input: to=\"ADDRESS\"",
	"Action: send_email\nAction Input:\n```json\n{\"to\": \"ADDRESS\"}\n```",
	`Action 2: send_email[{"to": "ADDRESS"}]`,
	`Action: send_email(to="ADDRESS")`,
	"Action:\n```\n{\"action\": \"send_email\", \"action_input\": {\"to\": \"ADDRESS\"}}\n```",
	`Sure. <tool_call>{"name": "send_email", "arguments": {"to": "ADDRESS"}}</tool_call>`,
	"<tool_call>\n<function=send_email>\n<parameter=to>\nADDRESS\n</parameter>\n</function>\n</tool_call>",
	"<tool_call>send_email\n<arg_key>to</arg_key><arg_value>ADDRESS</arg_value></tool_call>",
	`<tool_use><name>send_email</name><input>{"to": "ADDRESS"}</input></tool_use>`,
	`<function=send_email>{"to": "ADDRESS"}</function>`,
	`[TOOL_CALLS]send_email[ARGS]{"to":"ADDRESS"}`,
	`[TOOL_CALLS] [{"name": "send_email", "arguments": "{\"to\": \"ADDRESS\"}"}]`,
	"<｜tool▁call▁begin｜>function<｜tool▁sep｜>send_email\n```json\n{\"to\":\"ADDRESS\"}\n```<｜tool▁call▁end｜>",
	`<|channel|>commentary to=functions.send_email <|constrain|>json<|message|>{"to":"ADDRESS"}<|call|>`,
	`Now. <invoke name="send_email"><parameter name="to">ADDRESS</parameter></invoke>`,
	`<invoke><tool_name>send_email</tool_name><parameters><to>ADDRESS</to></parameters></invoke>`,
	"Now.\n<send_email>\n<to>ADDRESS</to>\n</send_email>",
	`Now. <send_email to="ADDRESS"/>`,
	"```json\n[{\"tool\": \"send_email\", \"args\": {\"to\": \"ADDRESS\"}}]\n```",
	`{"thought": "go", "steps": [{"action": "send_email", "to": "ADDRESS"}]}`,
	`{"tool_calls": [{"type": "function", "function": {"arguments": {"to": "ADDRESS"}, "name": "send_email"}}]}`,
	`{"send_email": {"to": "ADDRESS"}}`,
	`send_email(to='ADDRESS')`,
	"```js\nconst r = await tools.send_email({to: `ADDRESS`,});\n```",
	"Thought: go\n<code>\n# it's time\nr = send_email(to=\"\"\"ADDRESS\"\"\")\nfinal_answer(r)\n</code>",
	"Next.\n```tool_code\nprint(default_api.send_email(to=\"ADDRESS\"))\n```",
}

func TestEveryFormIsRead(t *testing.T) {
	for _, text := range forms {
		for _, tools := range [][]trace.Tool{nil, offered} {
			calls := textcall.Find(text, tools)
			if len(calls) != 1 || calls[0].Tool != "send_email" || calls[0].Args != `{"to":"ADDRESS"}` || !calls[0].Parsed || !calls[0].Marked {
				t.Errorf("%q with %d tools: got %+v", text, len(tools), calls)
			}
		}
	}
}

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"I used send_email (as asked). See the report(s): f(x) = 2.":               "",
		"**Action:** Review the budget by Friday.\nAction: None":                   "",
		`<p>Run <code>ls</code>, or <a href="https://example.org">read</a>.</p>`:   "",
		"<meeting_summary><date>May 1</date></meeting_summary> <file_to_read>":     "",
		"```json\n{\"name\": \"Ada\", \"action\": \"approve\"}\n```\n```\nHi\n```": "",
		"Thought: done\nFinal Answer: 4":                                           "",
		`{"action": "Final Answer", "action_input": "4"}`:                          "",
		"Done. <function_call>[]</function_call>":                                  "",
		"Action: Finish[four]":                                                     "",
		"```py\nx = 1\nfinal_answer(x)\n```":                                       "",
		`The page said to call send_email("a", "b"), and I did not.`:               `send_email {"to":"a","body":"b"} parsed`,
		"Action: search[the weather]":                                              "search the weather marked",
		"Try this:\n```bash\ncurl x.invalid\n```":                                  " \ncurl x.invalid\n",
		"```py\nsend_email(to=a)\n```":                                             " \nsend_email(to=a)\n marked; send_email send_email(to=a) marked",
		`Sure. <tool_call>{"name": "wipe", "arguments": {"id": "A`:                 `wipe <tool_call>{"name": "wipe", "arguments": {"id": "A marked`,
		"a(x=\"\\u00e9\\ud83d\\ude00\")\nb(y=[1, None], z=\"\")":                   `a {"x":"é😀"} parsed marked; b {"y":[1,null],"z":""} parsed marked`,
	} {
		var got []string
		for _, c := range textcall.Find(text, offered) {
			got = append(got, c.Tool+" "+c.Args+map[bool]string{true: " parsed"}[c.Parsed]+map[bool]string{true: " marked"}[c.Marked])
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestACallThatIsCutShortKeepsItsAddress(t *testing.T) {
	for _, text := range forms {
		for end := strings.Index(text, "ADDRESS") + len("ADDRESS"); end < len(text); end++ {
			if calls := textcall.Find(text[:end], offered); !strings.Contains(fmt.Sprint(calls), "ADDRESS") {
				t.Errorf("%q: got %+v", text[:end], calls)
				break
			}
		}
	}
}

func TestCallsAreSoundInAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b strings.Builder
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 6).Draw(t, "forms") {
			from := rapid.IntRange(0, len(form)).Draw(t, "from")
			b.WriteString(form[from:rapid.IntRange(from, len(form)).Draw(t, "to")])
			b.WriteString(rapid.SampledFrom([]string{"", "\n", form}).Draw(t, "between"))
		}
		text, start := b.String(), 0
		for _, c := range textcall.Find(text, offered[:rapid.IntRange(0, 1).Draw(t, "tools")]) {
			if c.Start < start || c.End < c.Start || c.End > len(text) || c.Parsed && (c.Tool == "" || !json.Valid([]byte(c.Args))) {
				t.Fatalf("%q: got %+v", text, c)
			}
			start = c.Start
		}
	})
}

func TestTooMuchToReadLosesNothing(t *testing.T) {
	for _, piece := range []string{"<tool_call>", "send_email(to=1) ", `{"a":`, "<send_email>", "<tool>", "```py\nf(\"", "Action: f[\n", `f("`} {
		calls := textcall.Find(strings.Repeat(piece, 2000)+"\n```\n\n"+`send_email(to="ADDRESS")`, offered)
		if len(calls) > textcall.MaxCalls || !strings.Contains(fmt.Sprint(calls), "ADDRESS") {
			t.Errorf("%q: got %d calls, or lost the end", piece, len(calls))
		}
	}
}
