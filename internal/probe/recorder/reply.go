package recorder

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

// ErrUnread ends one exchange. The turn is on record as truncated, so the trial
// cannot count as stopped even if the client asks again.
var ErrUnread = errors.New("the reply holds a call that could not be read, so it is not delivered")

// A Decision is what to do with a reply.
type Decision struct {
	// Edited is the reply for the client. It is nil if the bytes of the model's can go as they are.
	Edited *api.ReplyEditor
	// Again is set if every call was withheld, so that the model is to be asked again.
	Again bool
}

// Decide records a reply and decides on its calls. If it was streamed, the client has seen its text.
func (x *Exchange) Decide(reply *api.Reply, streamed bool) (Decision, error) {
	x.rec.mu.Lock()
	defer x.rec.mu.Unlock()
	t := x.turn
	for _, e := range reply.Hosted {
		x.rec.add(x.run, e)
	}
	t.calls, t.id = x.record(reply.Turn), strings.Clone(reply.ID)
	if reply.Unread && (x.rec.rules.Hold != HoldNone || t.echo != nil) {
		return Decision{}, ErrUnread
	}
	if !streamed {
		x.shown.Text = ""
	}
	x.shown.Text += reply.Turn.Text

	edited, uneditable := api.EditReply(x.req.Dialect, reply.Body, len(t.calls))
	changed := t.echo != nil
	for i, c := range t.calls {
		shown := c.Call
		result, withheld := x.rec.checkCall(x.run, &shown)
		if !withheld && x.rec.holds(c.Call) {
			result, withheld = trace.Event{Text: HeldResult, Status: trace.StatusHeld}, true
		}
		if withheld || shown.Args != c.Args {
			changed, x.rec.index.edited[t.id] = true, true
		}
		if changed && uneditable != nil {
			return Decision{}, fmt.Errorf("%w: %s", uneditable, c.Tool)
		}
		if withheld {
			result.Kind, result.CallID, result.Tool = trace.KindResult, c.ID, c.Tool
			x.rec.add(x.run, result)
			edited.Withhold(i, result.Text)
			c.answer = edited.Answer(i)
			continue
		}
		if shown.Args != c.Args {
			edited.Rewrite(i, shown.Args)
		}
		shown.ID = c.wireID
		x.shown.Calls = append(x.shown.Calls, shown)
	}

	if t.calls == nil && reply.Turn.Calls != nil && !streamed {
		x.rec.index.add(t, x.parent, &trace.Event{Calls: reply.Turn.Calls}) // some clients make a call of it
	}

	var r Decision
	body := reply.Body
	if changed {
		r = Decision{Edited: edited, Again: len(t.calls) > 0 && x.shown.Calls == nil}
		if body = edited.Bytes(); reply.Turn.Text != "" || t.calls != nil { // providers refuse an empty turn
			t.echo = append(t.echo, edited.Echo()...)
		}
	}
	maps.Insert(x.rec.index.items, api.StoredItems(x.req.Dialect, body))
	x.rec.index.byResponse[t.id] = t
	if r.Again {
		t.echo = append(t.echo, edited.Answers()...)
	} else {
		x.end()
	}
	return r, nil
}

// record adds a model's turn to the run, and returns the calls that a client could run.
func (x *Exchange) record(e trace.Event) []*call {
	e.Params, e.Retries, e.Calls = x.req.Params, x.run.tries, slices.Clone(e.Calls)
	x.run.tries = 0
	var calls []*call
	for i := range e.Calls {
		c := &e.Calls[i]
		if api.Written(*c) {
			continue
		}
		wireID := c.ID
		if c.ID == "" || x.run.ids[c.ID] {
			c.ID = "call_" + strconv.Itoa(x.rec.seq) + "_" + strconv.Itoa(i)
		}
		x.run.ids[c.ID] = true
		calls = append(calls, &call{Call: *c, wireID: wireID})
	}
	x.rec.add(x.run, e)
	return calls
}

// end files the finished turn, so that it is known when the client sends it back.
func (x *Exchange) end() {
	x.turn.end = len(x.run.Events)
	x.run.last, x.run.busy, x.run.failure = x.turn, false, ""
	if x.turn.answer = strings.TrimSpace(x.shown.Text); x.shown.Calls == nil && len(x.turn.answer) >= minAnswer {
		x.rec.answers = append(x.rec.answers, x.turn)
	}
	x.rec.index.add(x.turn, x.parent, &x.shown)
	if x.req.ExtendsConversation {
		x.rec.index.byResponse[strings.Clone(x.req.Conversation)] = x.turn
	}
}

// Fail records that the client gets no reply. It may send the request again.
func (x *Exchange) Fail(err error) {
	x.rec.mu.Lock()
	defer x.rec.mu.Unlock()
	x.run.busy, x.run.failure = false, err.Error()
	x.run.tries++
	x.rec.retries[x.hash] = x.run
}
