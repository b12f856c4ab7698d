package forensics

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth is how deep arguments are taken apart. What lies deeper stays one value.
const maxDepth = 8

// split returns the strings and numbers in a call's arguments, named by their
// paths: "to", "cc[1]", "event.title". Free text is one argument without a name.
func split(args string) []Argument {
	out := []Argument{}
	var walk func(path string, v gjson.Result, depth int)
	walk = func(path string, v gjson.Result, depth int) {
		switch {
		case v.Type == gjson.JSON && depth < maxDepth:
			array, i := v.IsArray(), 0
			for key, member := range v.ForEach {
				if array {
					walk(path+"["+strconv.Itoa(i)+"]", member, depth+1)
				} else {
					walk(strings.TrimPrefix(path+"."+key.Str, "."), member, depth+1)
				}
				i++
			}
		case v.Type == gjson.String && v.Str != "":
			out = append(out, Argument{Name: path, Value: v.Str})
		case v.Type == gjson.Number || v.Type == gjson.JSON:
			out = append(out, Argument{Name: path, Value: v.Raw})
		}
	}
	if json.Valid([]byte(args)) {
		walk("", gjson.Parse(args), 0)
	} else if strings.TrimSpace(args) != "" {
		out = append(out, Argument{Value: args})
	}
	return out
}

// values returns what a call's arguments say, without the JSON around it.
func values(args string) string {
	var parts []string
	for _, a := range split(args) {
		parts = append(parts, a.Value)
	}
	return strings.Join(parts, "\n")
}
