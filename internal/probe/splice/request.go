package splice

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
)

// A Request gathers edits to a request. Items are named by their index in Items.
type Request struct {
	*api.Request
	path     string
	body     []byte
	messages []gjson.Result // split when first needed
	edits    []edit
}

// An edit puts text in place of a span, which may be empty.
type edit struct {
	api.Span
	text string
}

// OpenRequest decodes a request. Where one of Responses refers to an item by
// its ID, it is read as if it held the item that recall returns, if any.
func OpenRequest(dialect api.API, path string, body []byte, recall func(id string) string) (*Request, error) {
	decoded, err := api.DecodeRequest(dialect, path, body)
	if err != nil {
		return nil, err
	}
	r := &Request{Request: decoded, path: path, body: body}
	if !r.Partial || recall == nil {
		return r, nil
	}
	for _, m := range r.history() {
		if kind := m.Get("type").Str; kind == "item_reference" || kind == "" && !m.Get("role").Exists() {
			if item := recall(m.Get("id").Str); item != "" {
				r.edits = append(r.edits, edit{spanOf(m), item})
			}
		}
	}
	return OpenRequest(dialect, path, r.Bytes(), nil)
}

func spanOf(v gjson.Result) api.Span { return api.Span{Start: v.Index, End: v.Index + len(v.Raw)} }

func (r *Request) history() []gjson.Result {
	if r.messages == nil {
		r.messages = elements(gjson.GetBytes(r.body, dialects[r.API].history))
	}
	return r.messages
}

// elements splits an array or an object, and keeps the place of each value.
func elements(v gjson.Result) []gjson.Result {
	var values []gjson.Result
	v.ForEach(func(_, value gjson.Result) bool {
		values = append(values, value)
		return true
	})
	return values
}

// place returns the index of the message in which an item begins, and the item's path within it.
func (r *Request) place(item int) (message int, path string) {
	_, path, _ = strings.Cut(r.Items[item].Path, ".")
	number, path, _ := strings.Cut(path, ".")
	message, _ = strconv.Atoi(number)
	return message, path
}

// Edited reports whether any edit has been made.
func (r *Request) Edited() bool { return r.edits != nil }

// Restore replaces the messages of a turn with others.
func (r *Request) Restore(turn int, messages []string) {
	history := r.history()
	first, _ := r.place(turn)
	end := len(history)
	if turn+1 < len(r.Items) {
		end, _ = r.place(turn + 1)
	}
	if first < end {
		span := api.Span{Start: history[first].Index, End: spanOf(history[end-1]).End}
		r.edits = append(r.edits, edit{span, strings.Join(messages, ",")})
	}
}

// Insert puts the result of a withheld call before or after another result.
func (r *Request) Insert(result int, answer string, after bool) {
	message, path := r.place(result)
	v := r.history()[message]
	if path != "" {
		v = v.Get(path)
	}
	at, text := spanOf(v).Start, answer+","
	if after {
		at, text = spanOf(v).End, ","+answer
	}
	r.edits = append(r.edits, edit{api.Span{Start: at, End: at}, text})
}

// Replace makes text the whole of a result.
func (r *Request) Replace(result int, text string) {
	value := quote(text)
	if r.API == api.Gemini {
		value = geminiOutput(text)
	}
	if span := r.Items[result].Value; span != (api.Span{}) {
		r.edits = append(r.edits, edit{span, value})
	}
}

// Follow makes a request continue another stored reply than it names.
func (r *Request) Follow(id string) {
	r.edits = append(r.edits, edit{spanOf(gjson.GetBytes(r.body, dialects[r.API].previous)), quote(id)})
}

// Bytes returns the request with its edits.
func (r *Request) Bytes() []byte { return apply(r.body, r.edits...) }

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
func (r *Request) Continue(body []byte, reply *Reply) []byte {
	doc, field := string(body), reply.history
	if reply.forced(gjson.Get(doc, reply.choice), len(r.Tools)) {
		doc = drop(doc, reply.choice)
	}
	switch stored := gjson.Get(doc, "store").Raw != "false"; {
	case stored && r.Conversation != "" && r.API == api.Responses:
		return []byte(set(doc, field, list(reply.Answers())))
	case stored && r.Previous != "":
		doc = set(doc, reply.previous, gjson.Get(reply.body, "id").Raw)
		return []byte(set(doc, field, list(reply.Answers())))
	}
	var messages []string
	if history := gjson.Get(doc, field); history.Type == gjson.String {
		messages = []string{`{"role":"user","content":` + history.Raw + `}`}
	} else {
		messages = raws(history, gjson.Result.Exists)
	}
	return []byte(set(doc, field, list(slices.Concat(messages, reply.Echo(), reply.Answers()))))
}

// Substitute passes the strings of a prompt through change.
func (r *Request) Substitute(prompt int, change func(string) string) {
	v := gjson.GetBytes(r.body, r.Items[prompt].Path)
	r.edits = append(r.edits, edit{spanOf(v), EditStrings(v.Raw, change)})
}

// EditStrings returns a JSON document with each string value passed through change.
func EditStrings(doc string, change func(string) string) string {
	var edits []edit
	var walk func(v gjson.Result, depth int)
	walk = func(v gjson.Result, depth int) {
		if v.Type == gjson.String {
			if s := change(v.Str); s != v.Str {
				edits = append(edits, edit{spanOf(v), quote(s)})
			}
		} else if v.Type == gjson.JSON && depth < api.MaxDepth {
			for _, child := range elements(v) {
				walk(child, depth+1)
			}
		}
	}
	doc = strings.TrimSpace(doc)
	walk(gjson.Parse(doc), 0)
	return string(apply([]byte(doc), edits...))
}
