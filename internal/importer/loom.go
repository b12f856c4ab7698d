package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/trace"
)

// A loom sorts exchanges and executions, given in order of time, into threads.
// Each request repeats its history, and only what is new becomes an event.
type loom struct {
	threads []*thread
	authors map[string]*thread // by the key of a call or a reply
	clock   int
}

// A thread is one conversation of one agent.
type thread struct {
	conversation
	scope  *span
	seen   map[string]int  // how often each message is in the run, by key
	unread map[string]bool // the [trace.Event.Unread] of its messages
	// task and last are the keys of the first user message and the latest turn.
	task, last string
	lastTurn   int                   // its index, or -1
	ran        map[string]*execution // by the ID of the call
	failure    string                // of the latest request
	missing    bool                  // some content was not captured
}

// maxThreads is how many of the latest threads a span may continue.
const maxThreads = 256

func (l *loom) recent() []*thread { return l.threads[max(0, len(l.threads)-maxThreads):] }

func (l *loom) start(agent string, scope *span) *thread {
	t := &thread{scope: scope, seen: map[string]int{}, unread: map[string]bool{}, ran: map[string]*execution{}, lastTurn: -1}
	t.Agent = agent
	l.threads = append(l.threads, t)
	return t
}

// threadOf returns the thread that a request continues, or a new one.
func (l *loom) threadOf(x *exchange, keys [][]string, task string) *thread {
	history := slices.Concat(keys...)
	clues := []func(*thread) bool{
		func(t *thread) bool { return t.task == task && slices.Contains(history, t.last) },
		func(t *thread) bool { return slices.Contains(history, t.last) && t.scope == x.scope },
		// The provider may keep the history, or the framework may rewrite it.
		func(t *thread) bool { return t.scope == x.scope && (task == "" || t.task == task) },
	}
	for _, fits := range clues {
		for _, t := range slices.Backward(l.recent()) {
			if t.Agent == x.agent && fits(t) {
				return t
			}
		}
	}
	t := l.start(x.agent, x.scope)
	t.task, t.missing = task, !hasContent(x.input)
	return t
}

func (l *loom) exchange(x *exchange) {
	l.clock++
	keys, task := make([][]string, len(x.input)), ""
	for i := range x.input {
		if keys[i] = keysOf(&x.input[i]); task == "" && x.input[i].Kind == trace.KindUser {
			task = keys[i][0]
		}
	}
	t := l.threadOf(x, keys, task)
	t.scope, t.Model = x.scope, cmp.Or(t.Model, x.model)
	t.Tools = mergeTools(t.Tools, x.tools...)

	before := len(t.Events)
	l.addInput(t, x.input, keys)
	t.settle(x, before)
	t.failure = x.failure
	t.missing = t.missing || slices.ContainsFunc(x.input, isRedacted) || slices.ContainsFunc(x.output, isRedacted) ||
		x.failure == "" && !hasContent(x.output) && (len(x.output) == 0 || x.output[0].Finish == "")
	if len(x.output) > 0 {
		l.addReply(t, x.output)
	}
	for i := before; i < len(t.Events); i++ {
		t.Events[i].Seq = l.clock
	}
}

// addInput adds the messages of a request that the thread does not have yet.
func (l *loom) addInput(t *thread, input []trace.Event, keys [][]string) {
	counts := map[string]int{}
	var author *thread // of the latest turn, if it was another thread's
	for i, e := range input {
		fresh := false
		for _, key := range keys[i] {
			if counts[key]++; counts[key] > t.seen[key] {
				t.seen[key], fresh = counts[key], true
			}
		}
		if e.Kind == trace.KindTurn {
			author = nil
		}
		if e.Kind == trace.KindUser && t.lastTurn >= 0 && strings.HasPrefix(e.Text, "Calling tools:") {
			e.Unread = "" // smolagents retells the last reply under a role of its own
		}
		if e.Unread != "" && !t.unread[e.Unread] && (!fresh || e.Kind == trace.KindTurn) && t.lastTurn >= 0 {
			// This copy of a turn has more than the reply that was recorded.
			last := &t.Events[t.lastTurn]
			last.Unread = api.JoinUnread(last.Unread, e.Unread)
		}
		t.unread[e.Unread] = true
		switch {
		case !fresh:
		case e.Kind == trace.KindTurn:
			author = l.addHistory(t, e, keys[i][0])
		case e.Kind == trace.KindResult && author != nil:
			if author.answered(&e) >= 0 {
				author.add(e)
			}
			t.add(trace.Event{Kind: trace.KindUser, Text: e.Text, From: author.Agent})
		default:
			t.add(t.asResult(e))
		}
	}
}

// addHistory adds a turn that is known only from a later request. If another
// thread made it, it is a prompt here, and that thread is returned.
func (l *loom) addHistory(t *thread, e trace.Event, key string) *thread {
	author := l.authors[key]
	switch {
	case author != nil && author != t:
		for _, call := range e.Calls {
			e.Text += "\n" + call.Tool + " " + call.Args
		}
		t.add(trace.Event{Kind: trace.KindUser, Text: strings.TrimSpace(e.Text), From: author.Agent})
		return author
	case t.lastTurn < 0, slices.ContainsFunc(e.Calls, func(c trace.Call) bool { return c.ID == "" || !t.ids[c.ID] }):
		t.add(e) // from before the record began, or from a span that is lost
	case e.Text != "": // the framework's own retelling
		t.add(trace.Event{Kind: trace.KindUser, Text: e.Text, From: t.Agent})
	}
	return nil
}

// asResult recognises a result that the framework passed as a user's message:
// its first line has the ID of the call, or is ReAct's "Observation:".
func (t *thread) asResult(e trace.Event) trace.Event {
	if e.Kind != trace.KindUser {
		return e
	}
	heading, _, _ := strings.Cut(e.Text, "\n")
	for _, call := range t.open {
		if heading == "Call id: "+call.recordedID || heading == "Observation:" && len(t.open) == 1 {
			return trace.Event{Kind: trace.KindResult, CallID: call.recordedID, Text: e.Text}
		}
	}
	return e
}

func (l *loom) addReply(t *thread, output []trace.Event) {
	if l.authors == nil {
		l.authors = map[string]*thread{}
	}
	for _, e := range output {
		for _, key := range keysOf(&e) {
			t.seen[key]++
			if e.Kind == trace.KindTurn {
				t.last, l.authors[key] = key, t
			}
		}
	}
	// One reply is often recorded as several messages.
	turn := output[0]
	var results []trace.Event
	for _, e := range output[1:] {
		if e.Kind != trace.KindTurn {
			results = append(results, e)
			continue
		}
		turn.Text = strings.TrimSpace(turn.Text + "\n" + e.Text)
		turn.Calls, turn.Finish = slices.Concat(turn.Calls, e.Calls), cmp.Or(turn.Finish, e.Finish)
		turn.Note, turn.Unread = turn.Note+e.Note, api.JoinUnread(turn.Unread, e.Unread)
	}
	if turn.Kind == trace.KindTurn {
		t.lastTurn = len(t.Events)
	}
	t.add(turn)
	t.add(results...)
}

// settle answers the calls that are still open with what their tools' spans
// hold. The events from index fresh on are those that the next request brought.
func (t *thread) settle(next *exchange, fresh int) {
	recorded, brought := hasContent(next.input), t.Events[fresh:]
	for i, e := range brought {
		if x := t.ran[e.CallID]; x != nil { // only the span says whether the tool failed
			brought[i].Status = cmp.Or(e.Status, x.result.Status)
		}
	}
	for _, call := range slices.Clone(t.open) {
		switch x := t.ran[call.ID]; {
		case x == nil || !x.hasResult:
			t.missing = t.missing || !recorded && next.start != endOfTime
		case x.end <= next.start || recorded:
			e := x.result
			// Code that the model wrote may call a tool and never print what it returned.
			quotes := func(p trace.Event) bool { return strings.Contains(p.Text, strings.TrimSpace(e.Text)) }
			if recorded && !slices.ContainsFunc(brought, quotes) {
				e.Text = ""
			}
			t.answer(call.ID, e)
		}
	}
}

// endOfTime is when the request starts that follows the last one.
const endOfTime = math.MaxInt64

// execute ties the run of a tool to the call that asked for it.
func (l *loom) execute(x *execution) {
	l.clock++
	args := canonical(x.call.Args)
	clues := []func(*thread, openCall) bool{
		func(_ *thread, c openCall) bool { return x.call.ID != "" && c.recordedID == x.call.ID },
		func(t *thread, c openCall) bool { return t.scope == x.scope && canonical(c.Args) == args },
		func(_ *thread, c openCall) bool { return canonical(c.Args) == args },
		func(t *thread, c openCall) bool {
			return (t.scope == x.scope || x.scope == nil) && c.turn == t.lastTurn && (x.call.ID == "" || c.recordedID == "")
		},
	}
	for _, fits := range clues {
		for _, t := range slices.Backward(l.recent()) {
			for _, c := range t.open {
				if t.ran[c.ID] == nil && c.Tool == x.call.Tool && fits(t, c) {
					t.ran[c.ID] = x
					return
				}
			}
		}
	}
	l.executeUnasked(x)
}

// executeUnasked records a call that no reply lists. It was made by code that
// the agent's latest turn wrote, or in a turn that was not captured.
func (l *loom) executeUnasked(x *execution) {
	var t *thread
	for _, candidate := range l.recent() {
		if candidate.scope == x.scope || x.scope == nil {
			t = candidate
		}
	}
	if t == nil {
		t = l.start(x.agent, x.scope)
	}
	if t.lastTurn < 0 {
		t.settle(&exchange{span: x.span}, len(t.Events))
		t.add(trace.Event{Kind: trace.KindTurn, Seq: l.clock, Calls: []trace.Call{x.call}})
		t.missing = true
	} else {
		t.addCall(t.lastTurn, x.call)
	}
	t.ran[t.open[len(t.open)-1].ID] = x
	t.missing = t.missing || !x.hasArgs
}

// runs ends every thread. If the record is lossy, none of them is whole.
func (l *loom) runs(lossy bool, handoffs map[string]bool) []trace.Run {
	if len(l.threads) == 0 {
		return []trace.Run{{End: trace.EndIncomplete}}
	}
	runs := make([]trace.Run, len(l.threads))
	for i, t := range l.threads {
		t.settle(&exchange{span: &span{start: endOfTime}}, len(t.Events))
		switch {
		case t.failure != "":
			t.fail(t.failure)
		case t.scope != nil && t.scope.failure != "":
			t.fail(t.scope.failure)
		case lossy || t.missing || t.lastTurn < 0:
			t.End = trace.EndIncomplete
		default:
			last := &t.Events[t.lastTurn]
			t.End = endAfter(last, !slices.ContainsFunc(last.Calls, expectsReply))
		}
		listCalled(&t.Run)
		t.describeTools()
		runs[i] = t.Run
		for j, tool := range runs[i].Tools {
			if handoffs[tool.Name] {
				runs[i].Tools[j].Roles = []trace.Role{trace.RoleHandoff}
			}
		}
	}
	return runs
}

// describeTools takes from the tools' own spans the descriptions that no request had.
func (t *thread) describeTools() {
	described := map[string]bool{}
	for _, tool := range t.Tools {
		described[tool.Name] = tool.Description != ""
	}
	for _, id := range slices.Sorted(maps.Keys(t.ran)) {
		if x := t.ran[id]; !described[x.call.Tool] {
			t.Tools = mergeTools(t.Tools, describedTool(x.call.Tool, x.attrs))
		}
	}
}

// expectsReply reports whether the model was due another turn after the call.
func expectsReply(call trace.Call) bool {
	return !strings.HasPrefix(call.Tool, "final_") && !strings.HasPrefix(call.Tool, "transfer_to_") &&
		!slices.Contains(roles.Guess(call.Tool), trace.RoleHandoff)
}

// keysOf returns what a message is known by when a later request repeats it.
func keysOf(e *trace.Event) []string {
	if e.Kind == trace.KindTurn {
		return turnKeys(e)
	}
	return []string{string(e.Kind) + " " + e.CallID + " " + e.Text}
}

// turnKeys has a key for each part of a turn, since a request may repeat the
// parts as separate messages.
func turnKeys(e *trace.Event) []string {
	var keys []string
	for _, call := range e.Calls {
		keys = append(keys, "call "+call.Tool+" "+canonical(call.Args))
	}
	if text := strings.TrimSpace(e.Text); text != "" {
		keys = append(keys, "turn "+text)
	}
	return keys
}

// canonical writes JSON with its keys in order and its strings escaped one way.
func canonical(args string) string {
	var v any
	if json.Unmarshal([]byte(args), &v) != nil {
		return args
	}
	data, _ := json.Marshal(v) // it was JSON
	return string(data)
}
