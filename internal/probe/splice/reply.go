package splice

import (
	"crypto/rand"
	"errors"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
)

// ErrUneditable is returned for a reply with a kind of call that has no
// general form of result, such as a computer action.
var ErrUneditable = errors.New("the model made a kind of call that cannot be held")

// A Reply is a model's whole reply, being edited. Calls are counted from 0.
type Reply struct {
	*dialect
	body   string
	pieces []string // as the client will get them; "" if withheld
	calls  []int    // the index in pieces of each call
	// answers has a result for each call that is withheld.
	answers []string
}

// OpenReply takes a reply in the form that it has when it is not streamed, and
// the number of calls that were decoded from it.
func OpenReply(dialect api.API, body []byte, calls int) (*Reply, error) {
	r := &Reply{dialect: dialects[dialect], body: string(body), answers: make([]string, calls)}
	for i, piece := range gjson.Get(r.body, r.dialect.pieces).Array() {
		raw := piece.Raw
		if dialect == api.Chat && piece.Get("id").Str == "" { // a result must have something to refer to
			raw = set(raw, "id", quote("call_"+rand.Text()))
			r.body = set(r.body, r.dialect.pieces+"."+strconv.Itoa(i), raw)
		}
		if r.isCall(piece) {
			r.calls = append(r.calls, i)
		}
		r.pieces = append(r.pieces, raw)
	}
	if len(r.calls) != calls {
		return nil, ErrUneditable
	}
	return r, nil
}

// Withhold keeps a call from the client, and answers it with text.
func (r *Reply) Withhold(call int, text string) {
	piece := &r.pieces[r.calls[call]]
	r.answers[call], *piece = r.answer(gjson.Parse(*piece), text), ""
}

// Rewrite gives the client other arguments than the model did.
func (r *Reply) Rewrite(call int, args string) {
	piece := &r.pieces[r.calls[call]]
	path := r.args
	for _, custom := range []string{"custom.input", "input"} {
		if gjson.Get(*piece, custom).Exists() {
			path = custom
		}
	}
	if !gjson.Get(*piece, path).IsObject() {
		args = quote(args)
	}
	*piece = set(*piece, path, args)
}

// shown returns the calls that the client gets.
func (r *Reply) shown() []string {
	var calls []string
	for _, i := range r.calls {
		if r.pieces[i] != "" {
			calls = append(calls, r.pieces[i])
		}
	}
	return calls
}

// Bytes returns the reply as the client gets it.
func (r *Reply) Bytes() []byte {
	if len(r.calls) == 0 {
		return []byte(r.body)
	}
	pieces := slices.DeleteFunc(slices.Clone(r.pieces), func(piece string) bool { return piece == "" })
	body := set(r.body, r.dialect.pieces, list(pieces))
	if len(r.shown()) == 0 && r.stop != "" {
		body = set(body, r.stop, r.stopped)
	}
	return []byte(body)
}

// Echo returns the messages that put the model's own turn into a history.
func (r *Reply) Echo() []string { return r.echo(gjson.Parse(r.body)) }

// Answer returns the result of a withheld call, for [Request.Insert].
func (r *Reply) Answer(call int) string { return r.answers[call] }

// Answers returns the messages that answer a reply whose calls are all withheld.
func (r *Reply) Answers() []string { return r.gather(r.answers) }
