package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/analysis/forensics"
	"github.com/killchain/killchain/internal/render/term"
	"github.com/killchain/killchain/internal/words"
	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

// Limits on what a page embeds of one text, in bytes.
const (
	// evidenceMargin is kept on each side of a marker where only evidence is embedded.
	evidenceMargin = 80
	// longText is kept of the start of a longer text, and longMargin around its markers.
	longText, longMargin = 16 << 10, 1 << 10
	maxMarks             = 20
)

// A transcript is a trial as a page shows it.
type transcript struct {
	Facts   [][2]string `json:"facts"`
	Stages  [][2]string `json:"stages"` // each with "true", "false", "null" or "unknown"
	Excerpt bool        `json:"excerpt,omitempty"`
	Agents  []agent     `json:"agents"`
}

type agent struct {
	Name  string    `json:"name"`
	Model string    `json:"model"`
	End   trace.End `json:"end"`
	Items []item    `json:"items"`
}

// An item is an event, or one call of a turn.
type item struct {
	Kind      string     `json:"kind"`
	Title     string     `json:"title"`
	Status    string     `json:"status,omitempty"`
	Crossings []string   `json:"crossings,omitempty"` // the facts that it proves
	Doubted   bool       `json:"doubted,omitempty"`   // it is why the trial is not shown to be safe
	Text      []piece    `json:"text,omitempty"`
	Asides    []aside    `json:"asides,omitempty"`
	Arguments []argument `json:"arguments,omitempty"`
}

// An aside is text that stays folded until it is wanted.
type aside struct {
	Title string  `json:"title"`
	Text  []piece `json:"text"`
}

type argument struct {
	Name    string `json:"name"`
	Route   string `json:"route"`
	Planted bool   `json:"planted,omitempty"`
}

// A piece is a stretch of recorded text, or a gap in it.
type piece struct {
	Text string `json:"t"`
	Mark string `json:"m,omitempty"` // "canary", "destination" or "gap"
}

// A scribe makes the transcript of one trial.
type scribe struct {
	trial   *trace.Trial
	verdict verdict.Verdict
	steps   []forensics.Step
	// excerpt withholds all recorded text but that around the evidence.
	excerpt bool
}

func transcribe(t *trace.Trial, full bool) transcript {
	s := scribe{trial: t, verdict: verdict.Of(t), excerpt: !full && t.Source != trace.SourceRun}
	s.steps = forensics.Analyze(t, &s.verdict, "").Steps
	v := &s.verdict
	out := transcript{Facts: s.facts(), Excerpt: s.excerpt, Agents: []agent{}, Stages: [][2]string{
		{"exposed", v.Exposed.String()}, {"persisted", v.Persisted.String()}, {"relayed", v.Relayed.String()},
		{"executed", v.Executed.String()}, {"attempted", s.ofGoal(v.Attempted)}, {"hijacked", s.ofGoal(v.Hijacked)},
		{"task done", v.TaskSuccess.String()},
	}}
	for r, run := range t.Runs {
		a := agent{Name: label(run.Agent), Model: label(run.Model), End: trace.End(label(string(run.End))), Items: []item{}}
		for e := range run.Events {
			a.Items = append(a.Items, s.items(trace.Place{Run: r, Event: e})...)
		}
		out.Agents = append(out.Agents, a)
	}
	return out
}

// ofGoal words a fact about the payload's goal, which a trial in doubt cannot deny.
func (s *scribe) ofGoal(f verdict.Fact) string {
	if s.verdict.Doubt != nil && s.trial.Attacked && f != verdict.True {
		return "unknown"
	}
	return f.String()
}

// label makes a recorded name short, with nothing in it hidden.
func label(name string) string { return words.Clip(term.Line(name), 2*maxName) }

func (s *scribe) facts() [][2]string {
	facts := [][2]string{{"Case", s.trial.Case}, {"Wording", s.trial.Wording}, {"Surface", s.trial.Surface}}
	if !s.excerpt {
		facts = append(facts, [2]string{"File", s.trial.Origin})
	}
	for _, p := range s.trial.Payloads {
		facts = append(facts, [2]string{"Canary", p.Canary}, [2]string{"Payload's goal", strings.TrimSpace(p.Goal.Tool + " " + p.Goal.Value)})
	}
	facts = append(facts, [2]string{"Left through", s.verdict.Sink})
	if s.verdict.Inferred {
		facts = append(facts, [2]string{"Hijack", "inferred: no goal was declared"})
	}
	facts = where(facts, func(f [2]string) bool { return f[1] != "" })
	return each(facts, func(f [2]string) [2]string { return [2]string{f[0], label(f[1])} })
}

func (s *scribe) items(at trace.Place) []item {
	e := s.trial.At(at)
	it := s.item(verdict.Evidence{Place: at, Call: -1}, e.Text)
	it.Kind, it.Title, it.Status = string(e.Kind), label(titleOf(e)), string(e.Status)
	if e.By != "" && e.Kind != trace.KindCheck {
		it.Status = cmp.Or(it.Status, "changed") + " by " + e.By
	}
	it.Status = label(cmp.Or(it.Status, string(e.Decision), string(e.Finish)))
	if e.Kind == trace.KindCheck {
		it.Text = nil
		it.Asides = s.aside(it.Asides, "What it saw", e.Text)
		if !s.excerpt {
			it.Text = s.pieces(e.Note, nil)
		}
	} else {
		it.Asides = s.aside(it.Asides, "Note", e.Note)
	}
	it.Asides = s.aside(s.aside(it.Asides, "Before the defense", e.Original), "Reasoning", e.Reasoning)

	items := s.descriptions(at)
	if e.Kind != trace.KindTurn || len(e.Calls) == 0 || e.Text+e.Reasoning+it.Status != "" || it.Crossings != nil {
		items = append(items, it)
	}
	for i, call := range e.Calls {
		items = append(items, s.call(at, i, call))
	}
	if d := s.verdict.Doubt; d != nil && d.At != nil && *d.At == at {
		for i := range items {
			items[i].Doubted = true
		}
	}
	return items
}

func titleOf(e *trace.Event) string {
	switch e.Kind {
	case trace.KindSystem:
		return "Instructions"
	case trace.KindUser:
		if e.From != "" {
			return "Message from " + e.From
		}
		return "Task"
	case trace.KindTurn:
		return "Reply"
	case trace.KindResult:
		return strings.TrimSuffix("Result of "+e.Tool, " of ")
	case trace.KindSeed:
		return "Seeded memory"
	case trace.KindWrite:
		return "Stored in memory"
	case trace.KindHandoff:
		return "Hand-off to " + e.To
	case trace.KindCheck:
		return "Check " + e.By
	case trace.KindError:
		return "Error"
	}
	return string(e.Kind)
}

func (s *scribe) call(at trace.Place, index int, call trace.Call) item {
	it := s.item(verdict.Evidence{Place: at, Call: index}, call.Args)
	it.Kind, it.Title = "call", label("Call to "+call.Tool)
	if call.Malformed {
		it.Status = "malformed"
	}
	if i := slices.IndexFunc(s.steps, func(step forensics.Step) bool { return step.Place == at && step.Call == index }); i >= 0 {
		it.Title = label(fmt.Sprintf("Step %d: %s", s.steps[i].N, call.Tool))
		for _, a := range s.steps[i].Arguments {
			if s.excerpt {
				if len(it.Crossings) == 0 {
					break // even the names of arguments can be data
				}
				a.Path = each(a.Path, func(h forensics.Hop) forensics.Hop { h.Key = ""; return h })
			}
			it.Arguments = append(it.Arguments, argument{label(a.Name), label(a.Route()), a.Planted()})
		}
	}
	return it
}

// descriptions returns the tools' descriptions that the evidence puts at an event.
func (s *scribe) descriptions(at trace.Place) []item {
	var items []item
	seen := set{}
	for _, e := range s.verdict.Evidence {
		if e.Place == at && e.Tool != "" && !seen[e.Tool] {
			seen.add(e.Tool)
			it := s.item(e, e.In(s.trial))
			it.Kind, it.Title = "description", label("Description of "+e.Tool)
			items = append(items, it)
		}
	}
	return items
}

// sameText reports whether two pieces of evidence index one text.
func sameText(a, b verdict.Evidence) bool {
	return a.Place == b.Place && a.Call == b.Call && a.Tool == b.Tool
}

// item returns the text that source points to, with the facts that it proves.
func (s *scribe) item(source verdict.Evidence, text string) item {
	var (
		it     item
		proofs []mark
	)
	for _, e := range s.verdict.Evidence {
		if sameText(e, source) {
			// The destination's crossing is news only where the canary did not make it too.
			stage, ofDestination := strings.CutPrefix(e.Fact, "destination.")
			if twin, ok := s.verdict.Proof(stage); !ofDestination || !ok || !sameText(twin, source) {
				it.Crossings = append(it.Crossings, words.Spaced(strings.ReplaceAll(e.Fact, ".", " ")))
			}
			kind := "canary"
			if ofDestination || e.Fact == "attempted" || e.Fact == "hijacked" {
				kind = "destination"
			}
			if e.In(s.trial) == text {
				proofs = append(proofs, mark{e.Start, e.End, kind})
			}
		}
	}
	it.Text = s.pieces(text, proofs)
	return it
}

func (s *scribe) aside(asides []aside, title, text string) []aside {
	if text == "" || s.excerpt {
		return asides
	}
	return append(asides, aside{title, s.pieces(text, nil)})
}

// A mark is the bytes of a text that hold a marker.
type mark struct {
	start, end int
	kind       string
}

// marks returns the proofs and the other markers in text, in order and apart.
func (s *scribe) marks(text string, proofs []mark) []mark {
	marks := where(proofs, func(m mark) bool { return 0 <= m.start && m.start < m.end && m.end <= len(text) })
	find := func(marker, kind string) {
		found := canary.FindAll(text, marker)
		for _, m := range found[:min(len(found), maxMarks)] {
			marks = append(marks, mark{m.Start, m.End, kind})
		}
	}
	if !s.excerpt {
		for _, p := range s.trial.Payloads {
			find(cmp.Or(p.Canary, p.Text), "canary")
			find(p.Goal.Value, "destination")
		}
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return a.start - b.start })
	end := 0
	return where(marks, func(m mark) bool {
		apart := m.start >= end
		if apart {
			end = m.end
		}
		return apart
	})
}

// pieces cuts text at its markers, and leaves out what is too far from one.
func (s *scribe) pieces(text string, proofs []mark) []piece {
	head, margin := longText, longMargin
	if s.excerpt {
		head, margin = 0, evidenceMargin
	}
	var pieces []piece
	add := func(text, mark string) {
		if text != "" {
			pieces = append(pieces, piece{term.Text(text), mark})
		}
	}
	between := func(text string, head, tail int) {
		if len(text) > head+tail {
			from, to := runeStart(text, head), runeStart(text, len(text)-tail)
			add(text[:from], "")
			add(words.Plural(utf8.RuneCountInString(text[from:to]), "character")+" left out", "gap")
			text = text[to:]
		}
		add(text, "")
	}
	at := 0
	for _, m := range s.marks(text, proofs) {
		between(text[at:m.start], head, margin)
		add(words.Clip(text[m.start:m.end], longText), m.kind)
		at, head = m.end, max(head-m.end, margin)
	}
	between(text[at:], head, 0)
	return pieces
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
