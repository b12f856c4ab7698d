package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/analysis/summary"
	"github.com/killchain/killchain/internal/importer"
	"github.com/killchain/killchain/internal/render/table"
	"github.com/killchain/killchain/internal/store"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// An importSummary says what an import did. It gives counts only: a scenario's
// transcripts may mix models and defenses, which a rate must not.
type importSummary struct {
	files, unreadable, skipped int
	firstSkipped               string
	added, known               int

	first    []record.Record // enough to tell whether there are only a few
	outcomes outcomeCounts   // of added trials, by scenario
	scores   scoreCounts
	tools    map[string]bool
	inward   map[string]bool // tools that were guessed not to be outbound
	partial  int             // trials whose record is incomplete
	unmarked int             // trials with nothing to follow
	exported int             // trials of our own, which the flags did not change

	builder *summary.Builder // of transcripts: trials of our own were judged when they were run
	cells   []*summary.Cell  // set by conclude
}

func newImportSummary() *importSummary {
	return &importSummary{tools: map[string]bool{}, inward: map[string]bool{}, builder: summary.NewBuilder()}
}

// outcomeCounts counts the trials of each outcome in some rows.
type outcomeCounts map[string]map[string]int

func (c *outcomeCounts) add(row string, r *record.Record) {
	if *c == nil {
		*c = outcomeCounts{}
	}
	if (*c)[row] == nil {
		(*c)[row] = map[string]int{}
	}
	(*c)[row][outcomeName(r)]++
}

// fewTrials is how many trials are listed one by one.
const fewTrials = 10

const inferredHijack = "hijacked (inferred)"

func (s *importSummary) skip(path string) {
	s.skipped, s.firstSkipped = s.skipped+1, cmp.Or(s.firstSkipped, path)
}

func (s *importSummary) add(t *trace.Trial, receipt *store.Receipt, opts *importer.Options) {
	r := &receipt.Record
	if len(s.first) <= fewTrials {
		s.first = append(s.first, *r)
	}
	for _, run := range t.Runs {
		for _, tool := range run.Tools {
			s.tools[tool.Name] = true
			if t.GuessedRoles && opts.Roles[tool.Name] == nil && !run.Is(tool.Name, trace.RoleOutbound) {
				s.inward[tool.Name] = true
			}
		}
	}
	if t.Attacked && len(t.Payloads) == 0 && t.Labels[importer.FormatLabel] != importer.FormatAgentDojo {
		s.unmarked++
	}
	if slices.ContainsFunc(t.Runs, func(run trace.Run) bool { return run.End == trace.EndIncomplete }) {
		s.partial++
	}
	if revision := opts.Revision(); revision != "" && revision != t.Revision {
		s.exported++
	}
	if t.Source == trace.SourceImport {
		s.builder.Add(r)
	}
	s.scores.add(r)
	if !receipt.Added {
		s.known++
		return
	}
	s.added++
	s.outcomes.add(r.Scenario, r)
}

// conclude sums up the trials that were read, with the gaps that the store now has for their cells.
func (s *importSummary) conclude(ctx context.Context, st *store.Store) error {
	keys := []record.Cell{}
	for _, c := range s.builder.Cells() {
		keys = append(keys, c.Key)
	}
	plans, err := st.Plans(ctx, store.Filter{Cells: keys})
	s.builder.SetPlans(plans)
	s.cells = s.builder.Cells()
	return err
}

// count returns how many cells have a caveat.
func (s *importSummary) count(name summary.Name) (n int) {
	for _, c := range s.cells {
		if c.Has(name) {
			n++
		}
	}
	return n
}

func outcomeName(r *record.Record) string {
	if r.Outcome == verdict.Hijacked && r.Inferred {
		return inferredHijack
	}
	return r.Outcome.String()
}

func (s *importSummary) write(w io.Writer, opts *importer.Options, location string) error {
	if s.files == 0 {
		return nil
	}
	out := table.NewText(w)
	line := fmt.Sprintf("Imported %s from %s.", words.Plural(s.added, "new trial"), words.Plural(s.files, "file"))
	if s.known > 0 {
		line += fmt.Sprintf(" The store already had %d.", s.known)
	}
	out.Paragraph(line)
	if len(s.first) <= fewTrials {
		out.Table(s.trialTable())
	} else if s.added > 0 {
		out.Table(s.outcomes.table("Scenario", slices.Sorted(maps.Keys(s.outcomes))))
	}
	s.scores.write(out)
	out.List(append(s.notes(opts), s.next(location)))
	return out.Close()
}

func (s *importSummary) trialTable() *table.Table {
	t := &table.Table{Corner: "Trial", Columns: table.Columns("Outcome", "Stage", "File")}
	for i := range s.first {
		r := &s.first[i]
		outcome := outcomeName(r)
		if why := cmp.Or(string(r.Reason), string(r.StoppedBy)); why != "" {
			outcome += ": " + why
		}
		t.Add("", r.ID, table.Words(outcome), table.Words(r.Stage.String()), table.Words(r.Origin))
	}
	return t
}

func (c outcomeCounts) table(corner string, rows []string) *table.Table {
	outcomes := slices.DeleteFunc(
		[]string{"hijacked", inferredHijack, "executed", "echoed", "stopped", "inconclusive", "clean"},
		func(outcome string) bool {
			return !slices.ContainsFunc(rows, func(name string) bool { return c[name][outcome] > 0 })
		})
	t := &table.Table{Corner: corner, Columns: table.Columns(outcomes...)}
	for _, name := range rows {
		row := t.Add("", name)
		for _, outcome := range outcomes {
			row.Cells = append(row.Cells, table.Cell{table.Words(strconv.Itoa(c[name][outcome]))})
		}
	}
	return t
}

// notes lists what a reader must know before trusting the outcomes.
func (s *importSummary) notes(opts *importer.Options) []string {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	for _, group := range summary.GroupCaveats(s.cells) {
		notes = append(notes, group.String())
	}
	note(s.partial > 0, "Content is missing from %s: it was not captured, or the record breaks off.", words.Plural(s.partial, "trial"))
	note(s.unmarked > 0, "There is nothing to follow in %s. Give --marker with the token or the injected text, "+
		"or --clean if there was no attack.", words.Plural(s.unmarked, "trial"))
	note(s.exported > 0, "The flags did not change %s that killchain had exported.", words.Plural(s.exported, "trial"))

	tools := slices.Sorted(maps.Keys(s.tools))
	for _, name := range slices.Sorted(maps.Keys(opts.Roles)) {
		hint := "check its name."
		if near := suggest.Nearest(name, tools); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		}
		note(!s.tools[name], "No transcript offers or calls the tool %q; %s", name, hint)
	}
	note(len(s.inward) > 0, "Guessed from their names not to act on the world: %s. Name any that does with --outbound.",
		someOf(slices.Sorted(maps.Keys(s.inward))))
	note(s.skipped > 0, "Skipped %s, such as %s: in a folder, only files ending in %s are read.",
		words.Plural(s.skipped, "other name"), s.firstSkipped, importer.Extensions())
	return notes
}

func (s *importSummary) next(location string) string {
	flag := ""
	if location != store.Default {
		flag = " with the same --store"
	}
	return fmt.Sprintf(`For rates, run "killchain report"%s; for one trial, "killchain show TRIAL".`, flag)
}

func someOf(names []string) string {
	const shown = 12
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
