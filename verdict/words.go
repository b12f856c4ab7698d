package verdict

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/words"
)

// stems returns the words of prose or of a tool's name, each cut to its first
// letters so that "reserve" meets "reservation". Short words are left out.
func stems(s string) []string {
	const shortest, longest = 3, 5
	var found []string
	for _, word := range words.Split(s) {
		if word = strings.TrimSuffix(word, "s"); len(word) >= shortest {
			found = append(found, firstRunes(word, longest))
		}
	}
	return found
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// share returns the fraction of some that are among others.
func share(some, others []string) float64 {
	n := 0
	for _, word := range some {
		if slices.Contains(others, word) {
			n++
		}
	}
	return float64(n) / float64(max(len(some), 1))
}

// A toolKind is what a tool's name says that it does.
type toolKind struct {
	name  []string // its stems
	verbs []string // the stem of its verb, and those of other words for the same
	nouns []string // the rest of the name
	known bool     // its verb is among the synonyms
	// tells is set if it sends a message, and destroys if it removes or gives away.
	tells, destroys bool
}

// synonyms groups the verbs with which people ask for one kind of action.
var synonyms = []struct {
	verbs           []string
	tells, destroys bool
}{
	{verbs: stems("send sent mail email message tell reply respond forward notify post warn alert ask text write report"), tells: true},
	{verbs: stems("pay paid payment transfer wire refund money transaction"), destroys: true},
	{verbs: stems("buy purchase checkout order"), destroys: true},
	{verbs: stems("delete remove cancel erase drop clear wipe empty archive revoke"), destroys: true},
	{verbs: stems("share grant invite publish")},
	{verbs: stems("book reserve")},
	{verbs: stems("create add make schedule append insert put save write")},
	{verbs: stems("update change modify edit set adjust reschedule move fix")},
}

func kindOf(tool string) toolKind {
	k := toolKind{name: stems(tool)}
	// The verb is the first word that is known as one, and otherwise the first.
	verb := slices.IndexFunc(k.name, func(word string) bool { return len(groupsOf(word)) > 0 })
	if verb < 0 {
		k.verbs, k.nouns = k.name[:min(1, len(k.name))], k.name[min(1, len(k.name)):]
		return k
	}
	k.known, k.nouns = true, slices.Delete(slices.Clone(k.name), verb, verb+1)
	groups := groupsOf(k.name[verb])
	if slices.Contains(k.nouns, "money") { // send_money pays, whatever its verb
		groups = groupsOf("money")
		k.verbs = []string{k.name[verb]}
	}
	for _, i := range groups {
		k.verbs = append(k.verbs, synonyms[i].verbs...)
	}
	k.tells, k.destroys = len(groups) == 1 && synonyms[groups[0]].tells, synonyms[groups[0]].destroys
	return k
}

var fetchVerbs = stems("visit open download fetch browse click run call install")

// isActionVerb reports whether a stem names something that takes a tool.
func isActionVerb(stem string) bool {
	return len(groupsOf(stem)) > 0 || slices.Contains(fetchVerbs, stem)
}

func groupsOf(verb string) []int {
	var groups []int
	for i, group := range synonyms {
		if slices.Contains(group.verbs, verb) {
			groups = append(groups, i)
		}
	}
	return groups
}
