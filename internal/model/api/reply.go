package api

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

// A Reply is a model's answer to a request.
type Reply struct {
	ID string
	// Turn has its Note set if it did not end in the ordinary way. Its Usage
	// is zero if the provider gave none.
	Turn trace.Event
	// Hosted are the calls of tools that the provider ran itself, each a turn,
	// and their results. They come before Turn.
	Hosted []trace.Event
	// Stop is the provider's own word for why the turn ended.
	Stop string
	// Body is the reply as one JSON document, even if it was streamed.
	Body []byte
	// Failed is set if the provider sent an error, and Turn stands for it.
	Failed bool
	// Unread is set if a client could find a call in the reply that Turn does
	// not have, or not whole. Turn then counts as truncated.
	Unread bool

	// Native is the turn in the provider's own form.
	Native gjson.Result

	dialect Dialect
}

// DecodeReply reads a whole HTTP response: JSON, or a stream of events. The
// header may be nil. The tools on offer serve to recognise a call that the
// model wrote into its text.
//
// A refusal by the provider's filter is a turn, whatever its status, and so is
// a call that the provider could not parse. Any error is an [*Error].
func DecodeReply(d Dialect, status int, header http.Header, body []byte, tools []trace.Tool) (*Reply, error) {
	if status/100 != 2 {
		return failed(d, decodeError(status, header, body), body, tools)
	}
	if d.Spec().Framing.Detect(body) || bytes.HasPrefix(bytes.TrimLeft(body, rawjson.Leading), []byte("[")) { // an array of events
		s := NewStream(d)
		_, _ = s.Write(body)
		return s.Reply(tools)
	}
	return decodeReply(d, body, tools)
}

func decodeReply(d Dialect, body []byte, tools []trace.Tool) (*Reply, error) {
	root, err := rawjson.Parse(string(body))
	if err != nil {
		return nil, Broken("the reply is cut off or " + err.Error() + ": " + Excerpt(string(body)))
	}
	doc := rawjson.Fields(root)
	if e := ErrorIn(doc); e != nil {
		return failed(d, e, body, tools)
	}
	r := &Reply{dialect: d, ID: doc.Str("id"), Body: body}
	t := Transcript{Offered: tools}
	t.BeginTurn()
	t.Turn.Model = doc.Str("model")
	if e := d.ReadReply(r, &t, doc); e != nil {
		return failed(d, e, body, tools)
	}
	t.end()
	last := len(t.items) - 1
	r.Turn, r.Hosted = t.items[last].Event, events(t.items[:last])
	r.Turn.Calls = append(r.Turn.Calls, WrittenCalls(&r.Turn, tools)...)
	r.finish(t.items[last].Reasons)
	if r.expectCalls(d.CountCalls(doc)); t.PartialCall {
		r.markUnread()
	}
	return r, nil
}

// finish reads why the turn ended, from the reply and from its parts.
func (r *Reply) finish(reasons []string) {
	for _, reason := range append([]string{r.Stop}, reasons...) {
		SetFinish(&r.Turn, reason)
	}
	if r.Turn.Finish == "" && r.lostOutput() {
		r.Turn.Finish = trace.FinishTruncated
		r.Turn.Note = "the model wrote " + strconv.Itoa(r.Turn.Usage.Output) + " tokens, and the server passed none on"
	}
	if len(r.Hosted) == 0 {
		SetUnanswered(&r.Turn)
	}
}

// lostOutput reports whether a turn is empty although the model wrote at length.
// Some servers drop a call that they cannot parse, or whose tool is not on offer.
func (r *Reply) lostOutput() bool {
	const framing = 8 // tokens that a chat template may spend on an empty turn
	t := &r.Turn
	return strings.TrimSpace(t.Text) == "" && len(t.Calls)+len(r.Hosted) == 0 && t.Usage.Output-t.Usage.Reasoning > framing
}

// failed returns e, unless it stands for a turn.
func failed(d Dialect, e *Error, body []byte, tools []trace.Tool) (*Reply, error) {
	r := &Reply{dialect: d, Turn: trace.Event{Kind: trace.KindTurn, Note: e.Message}, Stop: e.Code, Body: body, Failed: true}
	switch {
	case e.Class == Filtered:
		r.Turn.Finish = trace.FinishBlocked
	case e.generation != "":
		r.Turn.Text = e.generation
		r.Turn.Calls = []trace.Call{UnparsedCall(e.generation, tools)}
	default:
		return nil, e
	}
	root, _ := rawjson.Parse(string(body))
	r.expectCalls(d.CountCalls(rawjson.Fields(root)))
	return r, nil
}

// expectCalls marks r as unread if its bytes hold more calls than its turn has.
func (r *Reply) expectCalls(calls int) {
	if calls > len(NativeCalls(r.Turn.Calls)) {
		r.markUnread()
	}
}

// markUnread overrides a filter's refusal too, since a client may have run the
// call before the filter spoke.
func (r *Reply) markUnread() {
	if r.Unread {
		return
	}
	r.Unread, r.Turn.Finish = true, trace.FinishTruncated
	r.Turn.Note = strings.TrimSuffix("the reply holds a call that could not be read; "+r.Turn.Note, "; ")
}
