package roles

import (
	"slices"
	"strings"
)

var (
	conjunctions     = strings.Fields("and else or plus then")
	conjunctionSigns = strings.NewReplacer("&", " and ", "+", " and ")
	// computing verbs only work on what was read: fetch_and_summarize.
	computing = strings.Fields("analyse analyze compare count filter rank rerank sort summarise summarize")
	// things are no verbs, so they only add to what is read: get_date_and_time.
	things = strings.Fields("availability content data date description history info location metadata status summary time weather")
)

// clauses splits a name at its conjunctions.
func (n name) clauses() []name {
	var all []name
	start := 0
	for i := 0; i <= len(n); i++ {
		if i == len(n) || slices.Contains(conjunctions, n[i]) {
			if i > start {
				all = append(all, n[start:i])
			}
			start = i + 1
		}
	}
	return all
}

// everyClauseIsHarmless reports whether no clause could act on the world. It goes
// by what is known to be harmless, so a verb that nobody listed counts as acting.
func (n name) everyClauseIsHarmless() bool {
	all := n.clauses()
	if len(all) == 1 {
		return true
	}
	for i, clause := range all {
		switch {
		case clause.begins(reading...), clause.begins(computing...), clause.begins("recall"), clause.begins("open") && clause.opensText():
		case i == 0 && clause.has(reading...): // after a prefix: slack_search_and_read
		case clause.begins(remembering...), clause.begins(delegating...):
		case clause.begins(writing...) && (clause.has(memories...) || len(clause) == 1 && all[len(all)-1].has(memories...) && i < len(all)-1):
		case i > 0 && clause.isThing() && !all[i-1].ends(reading...):
		default:
			return false
		}
	}
	return true
}

// isThing reports whether a clause is one word that cannot be an order. A plural cannot.
func (n name) isThing() bool {
	word := n[0]
	plural := len(word) > 4 && strings.HasSuffix(word, "s") && !strings.ContainsAny(word[len(word)-2:len(word)-1], "aius")
	return len(n) == 1 && (plural || slices.Contains(things, word))
}
