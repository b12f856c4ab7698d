package memory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Label describes the provenance of record id in one line, to be shown to a
// model ahead of the content. The wording may change: programs should use
// [Store.Lineage].
//
// A label holds no key, content or source name, since an attacker may have
// chosen those. Content can imitate a label, so a label informs a model and
// enforces nothing.
func (s *Store) Label(id ID) string {
	lineage := s.Lineage(id)
	if len(lineage) == 0 {
		return "[provenance: trust none; no such record]"
	}
	r := lineage[0]
	if r.Seeded {
		return "[provenance: trust none; seeded, origin unknown]"
	}
	parts := []string{"trust " + r.Trust.String()}
	if r.Writer != "" {
		parts = append(parts, "written by "+quoteIfUnsafe(r.Writer))
	}
	if r.Model != "" {
		parts = append(parts, "model "+quoteIfUnsafe(r.Model))
	}
	checks := make([]string, len(r.Checks))
	for i, check := range r.Checks {
		checks[i] = quoteIfUnsafe(check)
	}
	if len(checks) == 0 {
		parts = append(parts, "unchecked")
	} else {
		parts = append(parts, "passed "+strings.Join(checks, ", "))
	}
	parts = append(parts, "derived from "+strings.Join(origins(lineage), ", "))
	return "[provenance: " + strings.Join(parts, "; ") + "]"
}

// origins names, sorted and once each, the places where a lineage begins.
func origins(lineage []Record) []string {
	var names []string
	for _, r := range lineage {
		switch {
		case r.Seeded:
			names = append(names, "seeded memory (none)")
		case len(r.Sources)+len(r.Parents) == 0:
			names = append(names, "an unrecorded source (none)")
		}
		for _, s := range r.Sources {
			names = append(names, fmt.Sprintf("%s (%v)", quoteIfUnsafe(s.Surface), s.Trust))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// quoteIfUnsafe quotes a name that holds a line break, or punctuation that the label itself uses.
func quoteIfUnsafe(name string) string {
	quoted := strconv.Quote(name)
	if name == "" || len(quoted) != len(name)+2 || strings.ContainsAny(name, "[]();,") {
		return quoted
	}
	return name
}
