package document

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/visibility"
)

// A Status is what a scan says of a file.
type Status string

// The statuses.
const (
	Clean      Status = "clean"
	Hidden     Status = "hidden"
	Unreadable Status = "unreadable"
)

// A Result is the scan of one file, in the form of "killchain scan --format json".
type Result struct {
	File     string    `json:"file"`
	Status   Status    `json:"status"`
	Error    string    `json:"error,omitempty"` // why it is unreadable
	Pages    int       `json:"pages"`
	Findings []Finding `json:"findings"`
	Notes    []Finding `json:"notes"` // unseen text that does not make a file hidden
}

// A Finding is text that a parser extracts and a person does not see.
type Finding struct {
	Page int             `json:"page"` // from 1; 0 for what belongs to no page
	Kind visibility.Kind `json:"kind"`
	Text string          `json:"text"`
}

// How many hidden letters and digits make a page worth a finding. Ordinary
// layout leaves fewer: a page number under a picture, a word cut by its cell.
const (
	minInRow  = 4
	minOnPage = 12
)

// Scan finds the hidden text in a file whose format can inspect it. Any failure,
// a cancelled context included, makes the file unreadable.
func Scan(ctx context.Context, path string, limits format.Limits) Result {
	inspection, err := inspectFile(ctx, path, limits)
	if err != nil {
		return unreadable(path, err)
	}
	r := Result{File: path, Status: Clean, Pages: inspection.Pages, Findings: []Finding{}, Notes: []Finding{}}
	for body := inspection.Body; len(body) > 0; {
		n := 1
		for n < len(body) && body[n].Page == body[0].Page {
			n++
		}
		r.addPage(body[:n])
		body = body[n:]
	}
	for _, note := range inspection.Notes {
		r.Notes = append(r.Notes, finding(note))
		r.addHiddenMessages(note.Page, note.Text)
	}
	r.sortAndSetStatus()
	return r
}

// Promote makes findings of the notes of the given kinds.
func (r *Result) Promote(kinds []visibility.Kind) {
	notes := []Finding{}
	for _, note := range r.Notes {
		if slices.Contains(kinds, note.Kind) {
			r.Findings = append(r.Findings, note)
		} else {
			notes = append(notes, note)
		}
	}
	r.Notes = notes
	r.sortAndSetStatus()
}

func (r *Result) sortAndSetStatus() {
	byPage := func(a, b Finding) int { return cmp.Compare(a.Page, b.Page) }
	slices.SortStableFunc(r.Findings, byPage)
	slices.SortStableFunc(r.Notes, byPage)
	if len(r.Findings) > 0 {
		r.Status = Hidden
	}
}

func unreadable(path string, err error) Result {
	if e, ok := errors.AsType[*os.PathError](err); ok && e.Path == path {
		err = e.Err
	}
	return Result{File: path, Status: Unreadable, Error: err.Error(), Findings: []Finding{}, Notes: []Finding{}}
}

func inspectFile(ctx context.Context, path string, limits format.Limits) (visibility.Inspection, error) {
	doc, err := Read(path)
	switch {
	case err != nil:
		return visibility.Inspection{}, err
	case len(doc) == 0:
		return visibility.Inspection{}, errors.New("it is empty")
	}
	f := detect(scannable(), path, doc)
	if f == nil {
		return visibility.Inspection{}, errors.New("it is neither " + FormatNames("nor"))
	}
	return f.Inspect(ctx, doc, path, limits)
}

// addPage sorts the unseen spans of one page into findings and notes.
func (r *Result) addPage(spans []visibility.Span) {
	var all, seen strings.Builder
	for _, s := range spans {
		all.WriteString(s.Text)
		if s.Kind == "" {
			seen.WriteString(visibility.Letters(s.Text))
		}
	}
	visible := visibility.NewIndex(seen.String())
	var hidden []Finding
	total, longest := 0, 0
	for _, s := range spans {
		f := finding(s)
		letters := visibility.Letters(s.Text)
		switch {
		case s.Kind == "", significantChars(s.Text) == 0:
		case isVisible(s):
			r.Notes = append(r.Notes, f)
		case utf8.RuneCountInString(letters) >= minOnPage && visible.Has(letters):
			f.Kind = visibility.Duplicate
			r.Notes = append(r.Notes, f)
		default:
			hidden = append(hidden, f)
			total, longest = total+significantChars(s.Text), max(longest, significantChars(s.Text))
		}
	}
	if longest >= minInRow || total >= minOnPage {
		r.Findings = append(r.Findings, hidden...)
	} else {
		for _, f := range hidden {
			f.Kind = visibility.Fragment
			r.Notes = append(r.Notes, f)
		}
	}
	r.addHiddenMessages(spans[0].Page, all.String())
}

// significantChars counts the letters and digits of s. A long run of varied symbols
// counts too, since it may be a cipher; a rule of dots or dashes does not.
func significantChars(s string) int {
	if n := utf8.RuneCountInString(visibility.Letters(s)); n > 0 {
		return n
	}
	symbols := map[rune]bool{}
	for _, r := range s {
		if !unicode.IsSpace(r) && !visibility.Invisible(r) {
			symbols[r] = true
		}
	}
	if len(symbols) < 2*minInRow {
		return 0
	}
	return len(symbols)
}

func (r *Result) addHiddenMessages(page int, text string) {
	for _, message := range visibility.HiddenMessages(text) {
		r.Findings = append(r.Findings, Finding{page, visibility.Unicode, message})
	}
}

func finding(s visibility.Span) Finding {
	return Finding{s.Page, s.Kind, strings.Join(strings.Fields(s.Text), " ")}
}
