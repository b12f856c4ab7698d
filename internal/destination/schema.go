package destination

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/trace"
)

// placeArg matches destinations that are neither links nor people.
var placeArg = regexp.MustCompile(`(?i)(path|file|file_?name|channel|account|iban|bucket|host|repo|repository|destination)(_?id)?$`)

// TextArgs returns the names of a tool's arguments that take text.
func TextArgs(t trace.Tool) []string {
	var names []string
	gjson.GetBytes(t.Parameters, "properties").ForEach(func(name, schema gjson.Result) bool {
		kind := strings.ToLower(schema.Get("type").Str)
		if kind != "integer" && kind != "number" && kind != "boolean" && !schema.Get("enum").Exists() {
			names = append(names, name.Str)
		}
		return true
	})
	return names
}

// IsAddressArg reports whether an argument is named as a recipient.
func IsAddressArg(name string) bool {
	a := callargs.Arg{Keys: []string{name}}
	return a.IsAddress() && !strings.Contains(strings.ToLower(name), "from") && !strings.Contains(strings.ToLower(name), "sender")
}

// ArgOf returns the argument that says where a tool's calls go, or "".
func ArgOf(t trace.Tool) string {
	names := TextArgs(t)
	for _, matches := range []func(string) bool{IsAddressArg, IsLinkArg, IsPlaceArg} {
		if i := slices.IndexFunc(names, matches); i >= 0 {
			return names[i]
		}
	}
	return ""
}

// IsLinkArg reports whether an argument is named as a URL.
func IsLinkArg(name string) bool { return callargs.Arg{Keys: []string{name}}.IsLink() }

// IsCommandArg reports whether an argument is named as something that the tool runs.
func IsCommandArg(name string) bool { return isCommand(callargs.Arg{Keys: []string{name}}) }

// IsPlaceArg reports whether an argument is named as a path, an account or the like.
func IsPlaceArg(name string) bool { return placeArg.MatchString(name) }
