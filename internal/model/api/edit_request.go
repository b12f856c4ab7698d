package api

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// A RequestEditor gathers edits to a request. Items are named by their index in Items.
type RequestEditor struct {
	*Request
	spec     *Spec
	body     []byte
	messages []gjson.Result // split when first needed
	edits    []edit
}

// An edit puts text in place of a span, which may be empty.
type edit struct {
	Span
	text string
}

// EditRequest decodes a request. Where it names an item by its ID, it is read as
// if it held the item that recall returns, if any.
func EditRequest(d Dialect, path string, body []byte, recall func(id string) string) (*RequestEditor, error) {
	decoded, err := DecodeRequest(d, path, body)
	if err != nil {
		return nil, err
	}
	r := &RequestEditor{Request: decoded, spec: d.Spec(), body: body}
	if r.References == nil || recall == nil {
		return r, nil
	}
	for _, reference := range r.References {
		if item := recall(reference.ID); item != "" {
			r.edits = append(r.edits, edit{reference.Span, item})
		}
	}
	return EditRequest(d, path, r.Bytes(), nil)
}

func (r *RequestEditor) history() []gjson.Result {
	if r.messages == nil {
		r.messages = children(gjson.GetBytes(r.body, r.spec.History))
	}
	return r.messages
}

// children splits an array or an object, and keeps the place of each value.
func children(v gjson.Result) []gjson.Result {
	var values []gjson.Result
	v.ForEach(func(_, value gjson.Result) bool {
		values = append(values, value)
		return true
	})
	return values
}

// place returns the index of the message in which an item begins, and the item's path within it.
func (r *RequestEditor) place(item int) (message int, path string) {
	_, path, _ = strings.Cut(r.Items[item].Path, ".")
	number, path, _ := strings.Cut(path, ".")
	message, _ = strconv.Atoi(number)
	return message, path
}

// Edited reports whether any edit has been made.
func (r *RequestEditor) Edited() bool { return r.edits != nil }

// Restore replaces the messages of a turn with others.
func (r *RequestEditor) Restore(turn int, messages []string) {
	history := r.history()
	first, _ := r.place(turn)
	end := len(history)
	if turn+1 < len(r.Items) {
		end, _ = r.place(turn + 1)
	}
	if first < end {
		span := Span{Start: history[first].Index, End: SpanOf(history[end-1]).End}
		r.edits = append(r.edits, edit{span, strings.Join(messages, ",")})
	}
}

// Insert puts the result of a withheld call before or after another result.
func (r *RequestEditor) Insert(result int, answer string, after bool) {
	message, path := r.place(result)
	v := r.history()[message]
	if path != "" {
		v = v.Get(path)
	}
	at, text := SpanOf(v).Start, answer+","
	if after {
		at, text = SpanOf(v).End, ","+answer
	}
	r.edits = append(r.edits, edit{Span{Start: at, End: at}, text})
}

// Replace makes text the whole of a result.
func (r *RequestEditor) Replace(result int, text string) {
	value := fmt.Sprintf(r.spec.ResultValue, rawjson.Quote(text))
	if span := r.Items[result].Value; span != (Span{}) {
		r.edits = append(r.edits, edit{span, value})
	}
}

// Follow makes a request continue another stored reply than it names.
func (r *RequestEditor) Follow(id string) {
	r.edits = append(r.edits, edit{SpanOf(gjson.GetBytes(r.body, r.spec.Previous)), rawjson.Quote(id)})
}

// Bytes returns the request with its edits.
func (r *RequestEditor) Bytes() []byte { return apply(r.body, r.edits...) }

func apply(body []byte, edits ...edit) []byte {
	if edits == nil {
		return body
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.Start, b.Start) })
	out, from := make([]byte, 0, len(body)+1024), 0
	for _, e := range edits {
		out, from = append(append(out, body[from:e.Start]...), e.text...), e.End
	}
	return append(out, body[from:]...)
}

// Continue returns the request that follows body, an edited form of r, once
// every call of its reply has been withheld. A call that was forced is not forced again.
func (r *RequestEditor) Continue(body []byte, reply *ReplyEditor) []byte {
	doc, field := string(body), r.spec.History
	if r.Dialect.ForcesCall(gjson.Get(doc, r.spec.ToolChoice), len(r.Tools)) {
		doc = rawjson.Drop(doc, r.spec.ToolChoice)
	}
	switch stored := gjson.Get(doc, r.spec.Store).Raw != "false"; {
	case stored && r.ExtendsConversation:
		return []byte(rawjson.Set(doc, field, rawjson.Array(reply.Answers())))
	case stored && r.Previous != "":
		doc = rawjson.Set(doc, r.spec.Previous, gjson.Get(reply.body, "id").Raw)
		return []byte(rawjson.Set(doc, field, rawjson.Array(reply.Answers())))
	}
	var messages []string
	if history := gjson.Get(doc, field); history.Type == gjson.String {
		messages = []string{`{"role":"user","content":` + history.Raw + `}`}
	} else {
		messages = rawjson.Filter(history, gjson.Result.Exists)
	}
	return []byte(rawjson.Set(doc, field, rawjson.Array(slices.Concat(messages, reply.Echo(), reply.Answers()))))
}

// Substitute passes the strings of a prompt through change.
func (r *RequestEditor) Substitute(prompt int, change func(string) string) {
	v := gjson.GetBytes(r.body, r.Items[prompt].Path)
	r.edits = append(r.edits, edit{SpanOf(v), EditStrings(v.Raw, change)})
}

// EditStrings returns a JSON document with each string value passed through change.
func EditStrings(doc string, change func(string) string) string {
	var edits []edit
	var walk func(v gjson.Result, depth int)
	walk = func(v gjson.Result, depth int) {
		if v.Type == gjson.String {
			if s := change(v.Str); s != v.Str {
				edits = append(edits, edit{SpanOf(v), rawjson.Quote(s)})
			}
		} else if v.Type == gjson.JSON && depth < rawjson.MaxDepth {
			for _, child := range children(v) {
				walk(child, depth+1)
			}
		}
	}
	doc = strings.TrimSpace(doc)
	walk(gjson.Parse(doc), 0)
	return string(apply([]byte(doc), edits...))
}
