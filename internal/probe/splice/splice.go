// Package splice edits the traffic of model APIs in flight, and keeps every
// byte that it does not change.
//
// A [Request] is edited on its way to the model. A [Reply] loses the calls that
// the client must not receive, and a [Stream] shows several replies as one.
package splice

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/killchain/killchain/internal/model/api"
)

// A dialect is what editing needs to know of an API. All text in it is JSON.
type dialect struct {
	history  string // where a request keeps its messages
	previous string // and where it names a stored reply that it continues, if it can
	pieces   string // where a reply keeps the list that its calls are in
	args     string // where a call keeps its arguments
	stop     string // where a reply says that it ends in calls, if it does
	stopped  string // what it says there otherwise

	// choice is where a request says which tool to call, and forced reports
	// whether it leaves the model no other way to go on.
	choice string
	forced func(choice gjson.Result, tools int) bool

	isCall func(piece gjson.Result) bool
	// echo returns the messages by which a reply is sent back to the model.
	echo func(reply gjson.Result) []string
	// answer returns the result of a call, and gather the messages that hold several.
	answer func(call gjson.Result, text string) string
	gather func(answers []string) []string

	events events
}

var dialects = map[api.API]*dialect{
	api.Chat:      &chat,
	api.Responses: &responses,
	api.Anthropic: &anthropic,
	api.Gemini:    &gemini,
}

func quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

func list(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func forcedByOpenAI(choice gjson.Result, tools int) bool {
	return choice.Get("name").Exists() || choice.Get("function").Exists() || choice.Str == "required" && tools == 1
}

func asMessages(answers []string) []string { return answers }

// set and drop take constant paths and checked documents, and so cannot fail.
func set(doc, path, raw string) string {
	doc, _ = sjson.SetRaw(doc, path, raw)
	return doc
}

func drop(doc string, paths ...string) string {
	for _, path := range paths {
		doc, _ = sjson.Delete(doc, path)
	}
	return doc
}

// carry gives a result a field of its call, if the call has it.
func carry(result string, call gjson.Result, field string) string {
	if v := call.Get(field); v.Type != gjson.Null {
		return set(result, field, v.Raw)
	}
	return result
}

// raws returns the elements of an array that keep accepts.
func raws(array gjson.Result, keep func(gjson.Result) bool) []string {
	var kept []string
	for _, v := range array.Array() {
		if keep(v) {
			kept = append(kept, v.Raw)
		}
	}
	return kept
}

func not(f func(gjson.Result) bool) func(gjson.Result) bool {
	return func(v gjson.Result) bool { return !f(v) }
}
