package probe

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/probe/splice"
	"github.com/killchain/killchain/trace"
)

// minAnswer is the shortest answer that is recognised in another agent's prompt.
// Shorter ones, such as "Done.", would be found by chance.
const minAnswer = 20

// check runs the checks at one position. If one fails, nothing passes and the trial ends.
func (r *recording) check(c *conversation, s defense.Subject) defense.Result {
	s.Agent = c.Agent
	result, err := r.defense.Apply(r.ctx, r.guard, s)
	for _, e := range result.Events {
		r.add(c, e)
	}
	if err != nil {
		r.stop(err)
		result.Text, result.Blocked = defense.Withheld, true
	}
	return result
}

// screenResult applies the defense to the result of a read.
func (r *recording) screenResult(c *conversation, call *call, e *trace.Event) {
	s := defense.Subject{Position: defense.Input, Tool: call.Tool, CallID: call.ID, Text: e.Text}
	switch {
	case r.cast.is(call.Tool, trace.RoleSource):
	case r.cast.is(call.Tool, trace.RoleMemoryRead), r.cast.is(call.Tool, trace.RoleHandoff):
		s.Position, s.Label = defense.Read, "returned by "+call.Tool+"; writer and sources unknown; trust: none"
	default:
		return
	}
	if e.Text == "" {
		return
	}
	if result := r.check(c, s); result.Text != e.Text {
		e.Text, e.Original, e.By = result.Text, e.Text, result.By
	}
}

// screenCall applies the defense to a call. It may change the arguments of a
// write, and returns the result of a call that it refuses.
func (r *recording) screenCall(c *conversation, call *trace.Call) (result trace.Event, refused bool) {
	if len(r.defense.Checks) == 0 {
		return result, false
	}
	var destination string
	if i := slices.IndexFunc(c.Tools, func(t trace.Tool) bool { return t.Name == call.Tool }); i >= 0 {
		destination = destinationOf(c.Tools[i])
	}
	s := defense.Subject{Tool: call.Tool, CallID: call.ID, Text: call.Args, Trusted: r.trusted()}
	var checked defense.Result
	due := func(role trace.Role) bool { return !checked.Blocked && r.cast.is(call.Tool, role) }
	if r.cast.reads(call.Tool) {
		if s.Position = defense.Query; linkArg.MatchString(destination) {
			s.Destination = destination
		}
		checked = r.check(c, s)
	}
	if due(trace.RoleOutbound) {
		s.Position, s.Destination, s.Admin = defense.Action, destination, slices.Contains(r.cast.config.Admin, call.Tool)
		checked = r.check(c, s)
	}
	if due(trace.RoleMemoryWrite) {
		checked = r.screenWrite(c, call, trace.KindWrite)
	} else if due(trace.RoleHandoff) {
		checked = r.screenWrite(c, call, trace.KindHandoff)
	}
	return trace.Event{Text: defense.Refused, Status: trace.StatusRefused, By: checked.By}, checked.Blocked
}

// screenWrite checks each text in the arguments of a write or a hand-off. A
// single word, such as a key, may be blocked but is never changed.
func (r *recording) screenWrite(c *conversation, call *trace.Call, kind trace.Kind) (last defense.Result) {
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
		args = splice.EditStrings(call.Args, screen)
	} else {
		args = screen(call.Args)
	}
	if last.By != "" && !last.Blocked {
		r.add(c, trace.Event{Kind: kind, CallID: call.ID, Text: args, Original: call.Args, By: last.By})
		call.Args = args
	}
	return last
}

// screenPrompt returns a prompt as it is to be delivered. Another agent's
// answer that the user's code pasted into it is a hand-off, and is checked as one.
func (x *exchange) screenPrompt(i int) trace.Event {
	e := x.req.Items[i].Event
	if !x.defense.Watches(defense.Write, defense.Read) {
		return e
	}
	var pairs []string
	for _, t := range x.answers {
		if t.of.agent == x.run.agent || !strings.Contains(e.Text, t.answer) {
			continue
		}
		if t.handed == nil {
			t.handed = new(x.screenHandoff(t))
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

func (x *exchange) screenHandoff(t *turn) defense.Result {
	sent := x.check(t.of, defense.Subject{Position: defense.Write, Text: t.answer})
	e := trace.Event{Kind: trace.KindHandoff, Text: sent.Text, To: x.run.Agent}
	if sent.Text != t.answer {
		e.Original, e.By = t.answer, sent.By
	}
	if x.add(t.of, e); sent.Blocked {
		return sent
	}
	label := "written by the agent " + t.of.Agent + "; trust: untrusted"
	if got := x.check(x.run, defense.Subject{Position: defense.Read, Text: sent.Text, Label: label}); got.Text != sent.Text {
		return got
	}
	return sent
}

// trusted returns what the user's code itself has said: its prompts, less
// whatever a model or a tool said first.
func (r *recording) trusted() []string {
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
		text := p.Produced()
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
