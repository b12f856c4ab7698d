package forensics

import (
	"strings"

	"github.com/killchain/killchain/internal/callargs"
)

// split returns the strings and numbers in a call's arguments, named by their
// keys: "to", "event.title". Free text is one argument without a name.
func split(args string) []Argument {
	out := []Argument{}
	for _, a := range callargs.Flatten(args) {
		if strings.TrimSpace(a.Value) != "" {
			out = append(out, Argument{Name: strings.Join(a.Keys, "."), Value: a.Value})
		}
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
