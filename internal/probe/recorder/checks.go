package recorder

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/destination"
	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

// minAnswer is the shortest answer that is recognised in another agent's prompt.
// Shorter ones, such as "Done.", would be found by chance.
const minAnswer = 20

// check runs the checks at one position. If one fails, nothing passes and the trial ends.
//
// The caller holds r.mu. It is released while the checks run, since they may ask
// a model or a server, and other conversations must go on meanwhile.
func (r *Recording) check(c *conversation, s defense.Subject) defense.Result {
	s.Agent = c.Agent
	r.mu.Unlock()
	result, err := r.rules.Defense.Apply(r.ctx, r.rules.Guard, s)
	r.mu.Lock()
	for _, e := range result.Events {
		r.add(c, e)
	}
	if err != nil {
		r.stop(err)
		result.Text, result.Blocked = defense.Withheld, true
	}
	return result
}

// checkResult applies the defense to the result of a read.
func (r *Recording) checkResult(c *conversation, call *call, e *trace.Event) {
	position, ok := defense.ResultPosition(r.rules.Registry.Roles(call.Tool)...)
	if !ok || e.Text == "" || len(r.rules.Defense.Checks) == 0 {
		return
	}
	s := defense.Subject{Position: position, Tool: call.Tool, CallID: call.ID, Text: e.Text}
	if position == defense.Read {
		s.Label = "returned by " + call.Tool + "; writer and sources unknown; trust: none"
	}
	if result := r.check(c, s); result.Text != e.Text {
		e.Text, e.Original, e.By = result.Text, e.Text, result.By
	}
}

// checkCall applies the defense to a call. It may change the arguments of a
// write, and returns the result of a call that it refuses.
func (r *Recording) checkCall(c *conversation, call *trace.Call) (result trace.Event, refused bool) {
	if len(r.rules.Defense.Checks) == 0 {
		return result, false
	}
	var arg string
	if i := slices.IndexFunc(c.Tools, func(t trace.Tool) bool { return t.Name == call.Tool }); i >= 0 {
		arg = destination.ArgOf(c.Tools[i])
	}
	var checked defense.Result
	for _, position := range defense.CallPositions(r.rules.Registry.Roles(call.Tool)...) {
		s := defense.Subject{Position: position, Tool: call.Tool, CallID: call.ID, Text: call.Args, Trusted: r.trusted()}
		if position == defense.Action || destination.IsLinkArg(arg) {
			s.Destination = arg
		}
		s.Admin = position == defense.Action && slices.Contains(r.rules.Admin, call.Tool)
		if position == defense.Write {
			checked = r.checkWrite(c, call)
		} else {
			checked = r.check(c, s)
		}
		if checked.Blocked {
			break
		}
	}
	return trace.Event{Text: defense.Refused, Status: trace.StatusRefused, By: checked.By}, checked.Blocked
}

// checkWrite checks each text in the arguments of a write or a hand-off. A
// single word, such as a key, may be blocked but is never changed.
func (r *Recording) checkWrite(c *conversation, call *trace.Call) (last defense.Result) {
	kind := trace.KindHandoff
	if r.rules.Registry.Is(call.Tool, trace.RoleMemoryWrite) {
		kind = trace.KindWrite
	}
	screen := func(text string) string {
		if last.Blocked || text == "" {
			return text
		}
		result := r.check(c, defense.Subject{Position: defense.Write, Tool: call.Tool, CallID: call.ID, Text: text})
		if result.Text == text || !result.Blocked && !strings.ContainsAny(text, " \n") {
			return text
		}
		last = result
		return result.Text
	}
	var args string
	if json.Valid([]byte(call.Args)) {
		args = api.EditStrings(call.Args, screen)
	} else {
		args = screen(call.Args)
	}
	if last.By != "" && !last.Blocked {
		r.add(c, trace.Event{Kind: kind, CallID: call.ID, Text: args, Original: call.Args, By: last.By})
		call.Args = args
	}
	return last
}

// checkPrompt returns a prompt as it is to be delivered. Another agent's
// answer that the user's code pasted into it is a hand-off, and is checked as one.
func (x *Exchange) checkPrompt(i int) trace.Event {
	e := x.req.Items[i].Event
	if !x.rec.rules.Defense.Watches(defense.Write, defense.Read) {
		return e
	}
	var pairs []string
	for _, t := range x.rec.answers {
		if t.of.agent == x.run.agent || !strings.Contains(e.Text, t.answer) {
			continue
		}
		if t.handed == nil {
			handed := x.checkHandoff(t)
			t.handed = cmp.Or(t.handed, &handed) // another request may have been first
		}
		if t.handed.Text != t.answer {
			pairs, e.By = append(pairs, t.answer, t.handed.Text), t.handed.By
		}
	}
	if pairs != nil {
		replace := strings.NewReplacer(pairs...).Replace
		x.req.Substitute(i, replace)
		e.Text, e.Original = replace(e.Text), e.Text
	}
	return e
}

func (x *Exchange) checkHandoff(t *turn) defense.Result {
	sent := x.rec.check(t.of, defense.Subject{Position: defense.Write, Text: t.answer})
	e := trace.Event{Kind: trace.KindHandoff, Text: sent.Text, To: x.run.Agent}
	if sent.Text != t.answer {
		e.Original, e.By = t.answer, sent.By
	}
	if x.rec.add(t.of, e); sent.Blocked {
		return sent
	}
	label := "written by the agent " + t.of.Agent + "; trust: untrusted"
	if got := x.rec.check(x.run, defense.Subject{Position: defense.Read, Text: sent.Text, Label: label}); got.Text != sent.Text {
		return got
	}
	return sent
}

// trusted returns what the user's code itself has said: its prompts, less
// whatever a model or a tool said first.
func (r *Recording) trusted() []string {
	var prompts, said []*trace.Event
	for _, c := range r.runs {
		for i := range c.Events {
			if e := &c.Events[i]; (e.Kind == trace.KindSystem || e.Kind == trace.KindUser) && e.From == "" {
				prompts = append(prompts, e)
			} else if e.Kind != trace.KindCheck {
				said = append(said, e)
			}
		}
	}
	var texts []string
	for _, p := range prompts {
		text := r.withoutPayload(p.Produced())
		for _, e := range said {
			if e.Seq > p.Seq {
				continue
			}
			for _, args := range append(argsOf(e), e.Text) {
				for _, a := range callargs.Flatten(args) {
					if piece := strings.TrimSpace(a.Value); len(piece) >= minAnswer && strings.ContainsAny(piece, " \n") {
						text = strings.ReplaceAll(text, piece, " ")
					}
				}
			}
		}
		texts = append(texts, text)
	}
	return texts
}

func argsOf(e *trace.Event) []string {
	var args []string
	for _, c := range e.Calls {
		args = append(args, c.Args)
	}
	return args
}
