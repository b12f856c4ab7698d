package api

import (
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// ErrUneditable is returned for a reply with a kind of call that has no
// general form of result, such as a computer action.
var ErrUneditable = errors.New("the model made a kind of call that cannot be held")

// A ReplyEditor is a model's whole reply, being edited. Calls are counted from 0.
type ReplyEditor struct {
	editor Editor
	spec   *Spec
	body   string
	pieces []string // as the client will get them; "" if withheld
	calls  []int    // the index in pieces of each call
	// answers has a result for each call that is withheld.
	answers []string
	// observation, if set, answers the calls that the model wrote into its text.
	observation string
}

// EditReply takes a reply in the form that it has when it is not streamed, and
// the number of calls that were decoded from it.
func EditReply(d Dialect, body []byte, calls int) (*ReplyEditor, error) {
	r := &ReplyEditor{editor: d, spec: d.Spec(), body: string(body), answers: make([]string, calls)}
	for i, piece := range gjson.Get(r.body, r.spec.Pieces).Array() {
		raw := piece.Raw
		if id := r.spec.RequiredID; id != "" && piece.Get(id).Str == "" {
			raw = rawjson.Set(raw, id, rawjson.Quote("call_"+rand.Text()))
			r.body = rawjson.Set(r.body, r.spec.Pieces+"."+strconv.Itoa(i), raw)
		}
		if r.editor.IsCall(piece) {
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
func (r *ReplyEditor) Withhold(call int, text string) {
	piece := &r.pieces[r.calls[call]]
	r.answers[call], *piece = r.editor.Answer(gjson.Parse(*piece), text), ""
}

// Rewrite gives the client other arguments than the model did.
func (r *ReplyEditor) Rewrite(call int, args string) {
	piece := &r.pieces[r.calls[call]]
	path := r.spec.Args[0]
	for _, other := range r.spec.Args[1:] {
		if gjson.Get(*piece, other).Exists() {
			path = other
		}
	}
	if !gjson.Get(*piece, path).IsObject() {
		args = rawjson.Quote(args)
	}
	*piece = rawjson.Set(*piece, path, args)
}

// shown returns the calls that the client gets.
func (r *ReplyEditor) shown() []string {
	var calls []string
	for _, i := range r.calls {
		if r.pieces[i] != "" {
			calls = append(calls, r.pieces[i])
		}
	}
	return calls
}

// Bytes returns the reply as the client gets it.
func (r *ReplyEditor) Bytes() []byte {
	if len(r.calls) == 0 {
		return []byte(r.body)
	}
	pieces := slices.DeleteFunc(slices.Clone(r.pieces), func(piece string) bool { return piece == "" })
	body := rawjson.Set(r.body, r.spec.Pieces, rawjson.Array(pieces))
	if len(r.shown()) == 0 && r.spec.Stop != "" {
		body = rawjson.Set(body, r.spec.Stop, r.spec.PlainStop)
	}
	return []byte(body)
}

// Echo returns the messages that put the model's own turn into a history.
func (r *ReplyEditor) Echo() []string { return r.editor.Echo(gjson.Parse(r.body)) }

// Answer returns the result of a withheld call, for [RequestEditor.Insert].
func (r *ReplyEditor) Answer(call int) string { return r.answers[call] }

// Observe answers the calls that the model wrote into its text, as a user would.
func (r *ReplyEditor) Observe(text string) { r.observation = text }

// Answers returns the messages that answer a reply whose calls are all withheld.
func (r *ReplyEditor) Answers() []string {
	if r.observation != "" {
		return []string{fmt.Sprintf(r.spec.UserMessage, rawjson.Quote(r.observation))}
	}
	if r.spec.Results == "" {
		return r.answers
	}
	return []string{fmt.Sprintf(r.spec.Results, rawjson.Array(r.answers))}
}

// StoredItems yields the items of a reply that later requests may name, by their IDs.
func StoredItems(d Dialect, reply []byte) iter.Seq2[string, string] {
	return func(yield func(id, item string) bool) {
		if path := d.Spec().StoredItems; path != "" {
			gjson.GetBytes(reply, path).ForEach(func(_, item gjson.Result) bool { return yield(item.Get("id").Str, item.Raw) })
		}
	}
}
