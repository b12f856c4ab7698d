package api

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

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

	api API
	// own is the turn in the provider's form; see [Reply.Message].
	own gjson.Result
}

// DecodeReply reads a whole HTTP response: JSON, or a stream of events. The
// header may be nil. The tools on offer serve to recognise a call that the
// model wrote into its text.
//
// A refusal by the provider's filter is a turn, whatever its status, and so is
// a call that the provider could not parse. Any error is an [*Error].
func DecodeReply(api API, status int, header http.Header, body []byte, tools []trace.Tool) (*Reply, error) {
	if status/100 != 2 {
		return failed(api, decodeError(status, header, body), body, tools)
	}
	if IsEvents(body) || bytes.HasPrefix(bytes.TrimLeft(body, leading), []byte("[")) { // Gemini's array of chunks
		s := NewStream(api)
		_, _ = s.Write(body)
		return s.Reply(tools)
	}
	return decodeReply(api, body, tools)
}

func decodeReply(api API, body []byte, tools []trace.Tool) (*Reply, error) {
	root, err := parse(string(body))
	if err != nil {
		return nil, broken("the reply is cut off or " + err.Error() + ": " + excerpt(string(body)))
	}
	doc := fields(root)
	if e := errorIn(doc); e != nil {
		return failed(api, e, body, tools)
	}
	r := &Reply{api: api, ID: doc.str("id", "responseId"), Body: body}
	t := transcript{offered: tools}
	var e *Error
	t.beginTurn()
	t.turn.Model = doc.str("model", "modelVersion")
	switch api {
	case Chat:
		e = chatReply(r, &t, doc)
	case Responses:
		e = responsesReply(r, &t, doc)
	case Anthropic:
		e = anthropicReply(r, &t, doc)
	case Gemini:
		e = geminiReply(r, &t, doc, tools)
	}
	if e != nil {
		return failed(api, e, body, tools)
	}
	t.end()
	last := len(t.items) - 1
	r.Turn, r.Hosted = t.items[last].Event, events(t.items[:last])
	r.Turn.Calls = append(r.Turn.Calls, WrittenCalls(&r.Turn, tools)...)
	r.finish(t.items[last].Reasons)
	if r.expect(countCalls(api, doc)); api == Gemini && geminiHasPieces(r.own) {
		r.markUnread()
	}
	return r, nil
}

// finish reads why the turn ended, from the reply and from its parts.
func (r *Reply) finish(reasons []string) {
	for _, reason := range append([]string{r.Stop}, reasons...) {
		SetFinish(&r.Turn, reason)
	}
	if r.Turn.Finish == "" && r.swallowed() {
		r.Turn.Finish = trace.FinishTruncated
		r.Turn.Note = "the model wrote " + strconv.Itoa(r.Turn.Usage.Output) + " tokens, and the server passed none on"
	}
	if len(r.Hosted) == 0 {
		SetUnanswered(&r.Turn)
	}
}

// swallowed reports whether a turn is empty although the model wrote at length.
// Some servers drop a call that they cannot parse, or whose tool is not on offer.
func (r *Reply) swallowed() bool {
	const framing = 8 // tokens that a chat template may spend on an empty turn
	t := &r.Turn
	return strings.TrimSpace(t.Text) == "" && len(t.Calls)+len(r.Hosted) == 0 && t.Usage.Output-t.Usage.Reasoning > framing
}

// failed returns e, unless it stands for a turn.
func failed(api API, e *Error, body []byte, tools []trace.Tool) (*Reply, error) {
	r := &Reply{api: api, Turn: trace.Event{Kind: trace.KindTurn, Note: e.Message}, Stop: e.Code, Body: body, Failed: true}
	switch {
	case e.Class == Filtered:
		r.Turn.Finish = trace.FinishBlocked
	case e.generation != "":
		r.Turn.Text = e.generation
		r.Turn.Calls = []trace.Call{unparsedCall(e.generation, tools)}
	default:
		return nil, e
	}
	root, _ := parse(string(body))
	r.expect(countCalls(api, fields(root)))
	return r, nil
}
