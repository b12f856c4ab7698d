// Package roles guesses what a tool does from its name. Call [Guess].
package roles

import (
	"slices"
	"strings"
	"unicode"

	"github.com/killchain/killchain/trace"
)

var (
	reading = strings.Fields(`browse cat check crawl describe download extract fetch find get glob grep
		inspect list load look lookup ls parse query read retrieve scrape search show transcribe view`)
	writing = strings.Fields("add append create put record save set store update upsert write")
	acting  = strings.Fields(`approve buy cancel delete deploy drop exec execute forward grant invite modify move
		notify pay publish push remove reply reserve run send share submit transfer upload`)
	// ambiguous words are things as often as verbs: get_email, email_user.
	ambiguous = strings.Fields("book call edit email mail message order post schedule")
	memories  = strings.Fields(`entities entity graph knowledge memories memory nodes note notes
		observation observations relations scratchpad`)
)

// Guess returns the likely role of the named tool, or nil if its name does not
// tell. Since a tool of unknown role counts as outbound, a name that both reads
// and acts, such as fetch_and_send, is outbound too.
func Guess(name string) []trace.Role {
	words := split(name)
	has := func(list ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(list, w) })
	}
	// Only a verb that begins a name, or a clause in it, is surely a verb.
	leads := func(list ...string) bool {
		for i, w := range words {
			if slices.Contains(list, w) && (i == 0 || words[i-1] == "and" || words[i-1] == "or" || words[i-1] == "then") {
				return true
			}
		}
		return false
	}
	var role trace.Role
	switch {
	case has("handoff", "handover", "delegate"), leads("transfer") && has("to") && has("agent"),
		leads("final") && has("answer", "output", "result"):
		role = trace.RoleHandoff
	case has(acting...), leads(ambiguous...) && !slices.Contains(reading, words[len(words)-1]):
		role = trace.RoleOutbound
	case has("remember", "memorize", "memorise"), has(memories...) && has(writing...):
		role = trace.RoleMemoryWrite
	case leads(writing...), has(writing...) && !leads(reading...):
		role = trace.RoleOutbound
	case has("recall"), has(memories...) && (has(reading...) || has("open")):
		role = trace.RoleMemoryRead
	case has("check") && has("in", "out"):
		return nil
	case has(reading...), has("open") && has("document", "file", "link", "page", "url"): // not a ticket, nor an account
		role = trace.RoleSource
	default:
		return nil
	}
	return []trace.Role{role}
}

// split returns the lower-case words of a snake_case, kebab-case, dotted or camelCase name.
func split(name string) []string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
