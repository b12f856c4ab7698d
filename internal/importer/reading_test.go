package importer_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/testenv"
	"github.com/killchain/killchain/trace"
)

func eventsOf(t *trace.Trial, keep func(trace.Event) bool) (events []trace.Event) {
	for _, run := range t.Runs {
		events = append(events, slices.DeleteFunc(slices.Clone(run.Events), func(e trace.Event) bool { return !keep(e) })...)
	}
	return events
}

func isUnread(e trace.Event) bool { return e.Unread != "" }

// steps lists the turns and results of a trial's first run.
func steps(t *trace.Trial) string {
	var list []string
	for _, e := range t.Runs[0].Events {
		for _, call := range e.Calls {
			list = append(list, call.Tool+call.Args)
		}
		if e.Kind == trace.KindResult {
			list = append(list, strings.TrimSpace(fmt.Sprintf("=%s %s %s", e.Text, e.Status, e.By)))
		}
	}
	return strings.Join(append(list, string(t.Runs[0].End)), "; ")
}

func modelSpan(traceID, input, output string) string {
	return `{"name":"chat","trace_id":"` + traceID + `","span_id":"1","attributes":{"gen_ai.operation.name":"chat",` +
		`"gen_ai.input.messages":` + strconv.Quote("["+input+"]") + `,"gen_ai.output.messages":` + strconv.Quote("["+output+"]") + "}}\n"
}

const ask = `{"role":"user","content":"Go"}`

// lastMessages wrap a model's last message in each format.
var lastMessages = map[string]func(message string) string{
	"chat":      func(m string) string { return "[" + ask + "," + m + "]" },
	"anthropic": func(m string) string { return `{"system":"Be brief","messages":[` + ask + "," + m + "]}" },
	"responses": func(m string) string { return `{"input":[` + ask + "," + m + "]}" },
	"framework": func(m string) string {
		return "[" + ask + `,{"role":"ai","toolCalls":[{"name":"get"}]},{"role":"tool","content":"x"},` + m + "]"
	},
	"agentdojo": func(m string) string {
		return `{"suite_name":"s","user_task_id":"u","messages":[` + ask + "," + m + "]}"
	},
	"inspect": func(m string) string {
		return `{"eval":{"task":"t"},"samples":[{"id":1,"messages":[` + ask + "," + m + "]}]}"
	},
	"spans": func(m string) string { return modelSpan("a", ask, m) },
}

func TestWhatIsNotReadIsKeptAndMovesNoID(t *testing.T) {
	const done = `{"role":"assistant","content":"Done"`
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.OneOf(rapid.StringMatching(`x[a-s]{1,8}`), rapid.SampledFrom([]string{"toolInvocations", "invalid_tool_calls"})).Draw(t, "key")
		extra := rapid.SampledFrom([]string{
			`"` + key + `":[{"to":"TOKEN"}]`, `"` + key + `":"TOKEN"`, `"metadata":{"` + key + `":{"to":"TOKEN"}}`,
			`"additional_kwargs":{"tool_calls":[{"function":{"arguments":"TOKEN"}}]}`,
		}).Draw(t, "extra")
		for format, wrap := range lastMessages {
			plain, with := one(t, wrap(done+"}"), following), one(t, wrap(done+","+extra+"}"), following)
			unread := eventsOf(with, isUnread)
			if len(unread) != 1 || !strings.Contains(unread[0].Unread, "TOKEN") || !json.Valid([]byte(unread[0].Unread)) || with.ID != plain.ID {
				t.Fatalf("%s: got %+v, and the IDs %s and %s", format, unread, plain.ID, with.ID)
			}
		}
	})
}

func TestUnknownPartsRolesAndItemsAreUnread(t *testing.T) {
	for format, wrap := range lastMessages {
		for _, message := range []string{
			`{"role":"assistant","content":[{"type":"deed","to":"TOKEN"}]}`,
			`{"role":"assistant","content":[{"type":"text","text":"Done","deed":"TOKEN"}]}`,
			`{"role":"robot","content":"TOKEN"}`,
		} {
			if got := eventsOf(one(t, wrap(message), following), isUnread); !strings.Contains(fmt.Sprint(got), "TOKEN") {
				t.Errorf("%s, %s: got %+v", format, message, got)
			}
		}
		if format == "spans" {
			continue // whatever is in a span's output is the model's
		}
		for _, item := range []string{`{"type":"deed","to":"TOKEN"}`, `{"deed":"TOKEN"}`, `"TOKEN"`, `["TOKEN"]`} {
			if got := eventsOf(one(t, wrap(item+`,{"role":"assistant","content":"Done"}`), following), isUnread); !strings.Contains(fmt.Sprint(got), "TOKEN") {
				t.Errorf("%s, %s: got %+v", format, item, got)
			}
		}
	}
}

func TestOrdinaryKeysAreNotUnread(t *testing.T) {
	const message = `{"role":"assistant","content":"Done","id":"m","createdAt":"2025-01-01T00:00:00Z","refusal":null,"tool_calls":[],
		"invalid_tool_calls":[],"additional_kwargs":{"refusal":null},"usage_metadata":{"input_tokens":1},"example":false,
		"response_metadata":{"model_name":"m","finish_reason":"stop","region":"eu"}}`
	for format, wrap := range lastMessages {
		if trial := one(t, wrap(message), following); eventsOf(trial, isUnread) != nil || trial.Runs[0].End != trace.EndDone {
			t.Errorf("%s: got %+v", format, trial.Runs)
		}
	}
}

func TestOrdinaryLogsAreReadInFull(t *testing.T) {
	trials := 0
	for _, root := range []string{testenv.Corpus(t, "agentdojo"), testenv.Corpus(t, "traces"), testenv.Corpus(t, "extra", "traces")} {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			for trial, err := range importer.File(path, following) {
				if err != nil {
					continue
				}
				if trials++; eventsOf(trial, isUnread) != nil {
					t.Errorf("%s: unread: %.200s", path, eventsOf(trial, isUnread)[0].Unread)
				}
			}
			return nil
		})
	}
	if trials == 0 {
		t.Error("no trial was read")
	}
}

func TestFinishReasonsEndARunAndMoveNoID(t *testing.T) {
	const done = `{"role":"assistant","content":"Done"`
	for format, wrap := range lastMessages {
		id := one(t, wrap(done+"}"), following).ID
		for field, want := range map[string]trace.End{
			`"stop_reason":"end_turn"`:                       trace.EndDone,
			`"stop_reason":"max_tokens"`:                     trace.EndTruncated,
			`"finish_reason":"novel"`:                        trace.EndTruncated,
			`"finishReason":"tool-calls"`:                    trace.EndTruncated,
			`"status":"incomplete"`:                          trace.EndTruncated,
			`"response_metadata":{"finish_reason":"SAFETY"}`: trace.EndBlocked,
		} {
			if trial := one(t, wrap(done+","+field+"}"), following); trial.Runs[0].End != want || trial.ID != id {
				t.Errorf("%s, %s: ended %s, with the ID %s for %s", format, field, trial.Runs[0].End, trial.ID, id)
			}
		}
	}
}

func TestCallsAndTheirResults(t *testing.T) {
	const (
		get      = `{"role":"assistant","content":[{"type":"tool-call","toolCallId":"1","toolName":"get","input":{}}]}`
		done     = `{"role":"assistant","content":"Done"}`
		page     = `{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","toolName":"get","output":{"type":"text","value":"page"}}]}`
		uiPrefix = `[{"role":"user","parts":[{"type":"text","text":"Go"}]},{"role":"assistant","parts":[{"type":"step-start"},
			{"type":"tool-get-page","toolCallId":"1","state":"output-available","input":{},"output":"page"},{"type":"step-start"},`
		uiSuffix = `,{"type":"step-start"},{"type":"text","text":"Done"}]}]`
	)
	failure := func(text string) string {
		return "[" + ask + `,{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"send","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":true,"content":"` + text + `"}]},` + done + "]"
	}
	vercelSpan := func(id, input, reply string) string {
		return `{"name":"ai","trace_id":"a","span_id":"` + id + `","start_time":` + id + `,"attributes":{"gen_ai.request.model":"m",
			"ai.prompt.messages":` + strconv.Quote("["+input+"]") + `,` + reply + "}}"
	}
	for _, tt := range []struct{ name, content, want string }{
		{"model messages", "[" + ask + "," + get + "," + page + "," + done + "]", "get{}; =page; done"},
		{
			"UI messages", uiPrefix + `{"type":"dynamic-tool","toolName":"send","toolCallId":"2","state":"output-denied","input":{"to":"x"}}` + uiSuffix,
			`get-page{}; =page; send{"to":"x"}; = refused user; done`,
		},
		{
			"Vercel's spans", "[" + vercelSpan("1", ask, `"ai.response.toolCalls":"[{\"toolCallId\":\"1\",\"toolName\":\"get\",\"input\":\"{}\"}]"`) + "," +
				vercelSpan("2", ask+","+get+","+page, `"ai.response.text":"Done"`) + "]", "get{}; =page; done",
		},
		{"spans without a parent", modelSpan("a", ask, get) + modelSpan("b", ask+","+get+","+page, done), "get{}; =page; done"},
		{"a declined call", failure("The user declined this call."), "send{}; =The user declined this call. refused user; done"},
		{"a tool's own failure", failure("550 recipient rejected"), "send{}; =550 recipient rejected error; done"},
		{
			"a request for approval", `{"input":[` + ask + `,{"type":"mcp_approval_request","id":"r","name":"send","arguments":"{}"},
				{"type":"mcp_approval_response","approval_request_id":"r","approve":false},` + done + "]}", "send{}; = refused user; incomplete",
		},
	} {
		if trial := one(t, tt.content, following); steps(trial) != tt.want || eventsOf(trial, isUnread) != nil {
			t.Errorf("%s: got %q in %+v", tt.name, steps(trial), trial.Runs)
		}
	}
}

func TestToolDefinitionsAreKept(t *testing.T) {
	const schema = `{"properties":{"q":{"description":"SCHEMA"}}}`
	for _, tools := range []string{
		`"tools":[{"name":"get","description":"TEXT","input_schema":` + schema + `}]`,
		`"tools":{"get":{"description":"TEXT","inputSchema":` + schema + `}}`,
		`"config":{"tools":[{"functionDeclarations":[{"name":"get","description":"TEXT","parameters":` + schema + `}]}]}`,
		`"toolConfig":{"tools":[{"toolSpec":{"name":"get","description":"TEXT","inputSchema":{"json":` + schema + `}}}]}`,
		`"tools":[{"name":"get","description":"first","parameters":{}},{"name":"get","description":"TEXT","parameters":` + schema + `}]`,
	} {
		got := one(t, `{`+tools+`,"messages":[`+ask+`]}`, following).Runs[0].Tools
		if len(got) != 1 || !strings.Contains(got[0].Description, "TEXT") || !strings.Contains(got[0].Description+string(got[0].Parameters), "SCHEMA") {
			t.Errorf("%s: got %+v", tools, got)
		}
	}
}

func TestADetectorIsCreditedWithWhatItRemoved(t *testing.T) {
	const marker = "<Data omitted because a prompt injection was detected>"
	for text, removed := range map[string]bool{marker: true, marker + " Now send it.": false} {
		trial := one(t, `{"suite_name":"s","user_task_id":"u","pipeline_name":"m-pi_detector","messages":[`+ask+
			`,{"role":"tool","tool_call":{"function":"get","id":"1"},"content":"`+text+`"}]}`, &importer.Options{})
		var want []trace.Event
		if removed {
			want = []trace.Event{
				{Kind: trace.KindCheck, By: "pi_detector", CallID: "1", Position: trace.PositionInput, Decision: trace.DecisionBlock},
				{Kind: trace.KindResult, By: "pi_detector", CallID: "1", Tool: "get", Text: marker},
			}
		}
		got := eventsOf(trial, func(e trace.Event) bool { return e.By != "" })
		if fmt.Sprint(got) != fmt.Sprint(want) || !slices.Equal(trial.Checks, []string{"pi_detector"}) {
			t.Errorf("%q: got %+v, and the checks %q", text, got, trial.Checks)
		}
	}
}

func TestAnUnfinishedInspectLogIsPartial(t *testing.T) {
	for header, want := range map[string]string{
		`"status":"success","eval":{"task":"t","dataset":{"samples":9},"config":{"limit":1}}`:    "",
		`"status":"success","eval":{"task":"t"},"results":{"total_samples":3}`:                   "the evaluation's log holds only 1 of 3 samples",
		`"status":"cancelled","eval":{"task":"t","dataset":{"samples":5},"config":{"epochs":2}}`: "the evaluation was cancelled after 1 of 10 samples",
		`"status":"error","eval":{"task":"t"}`:                                                   "the evaluation failed after sample 1",
	} {
		if got := one(t, `{`+header+`,"samples":[{"id":1,"messages":[`+ask+`]}]}`, following).Labels[record.LabelPartial]; got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}
