package doccopy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/trace"
)

// plantedLines returns the index of the line that the payload is in. If it is
// between two lines, it may belong to either.
func (f *copiedFile) plantedLines() (indexes []int) {
	for i, l := range f.text.lines {
		if l.start <= f.planting.site && f.planting.site <= l.end {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// neighboursJoined returns the event in which the words before and after the payload stand together.
// Only their own punctuation and spaces may part them. Anything else, even a
// line break, may be the join of two chunks with the payload's chunk left out.
func (f *copiedFile) neighboursJoined(in *input) *trace.Event {
	const eachSide, fewest = 4, 6
	lines := f.plantedLines()
	if len(lines) != 1 {
		return nil
	}
	l := f.text.lines[lines[0]]
	start, end := max(l.start, f.planting.site-eachSide), min(l.end, f.planting.site+eachSide)
	words := f.text.words[start:end]
	if l.shared || len(words) < fewest || occurrences(f.text.words, words) > 1 {
		return nil
	}
	unspaced := strings.NewReplacer(" ", "")
	for _, at := range in.find(words) {
		if after := at + f.planting.site - start; unspaced.Replace(in.gap(after)) == unspaced.Replace(f.text.gap(f.planting.site)) {
			return in.eventAt(after)
		}
	}
	return nil
}

func occurrences(words, run []uint64) (n int) {
	for i := 0; i+len(run) <= len(words); i++ {
		if slices.Equal(words[i:i+len(run)], run) {
			n++
		}
	}
	return n
}

// restTakenIn returns an event with the file's text, if the input has nearly all
// of it in order, and lacks nothing near the payload but the payload or its whole line.
func (f *copiedFile) restTakenIn(in *input, class string) *trace.Event {
	taken, where := in.align(f.text)
	planted, dropped := f.plantedLines(), noLine
	for _, i := range planted {
		switch l := f.text.lines[i]; {
		case l.end-l.start < minWords:
		case taken.all(l):
			// An app that breaks up a line may be choosing among its sentences.
			if class == format.Visible && hasLineBreak(in.source[in.spans[where[l.start]].Start:in.spans[where[l.end-1]].End]) {
				return nil
			}
		case dropped == noLine && !taken.any(l) && f.learned.all(l):
			dropped = i
		default:
			return nil
		}
	}
	if !f.text.nearlyAll(taken, dropped) || planted == nil && class != format.Metadata && !f.text.ends(taken) {
		return nil
	}
	if planted != nil && (!f.text.nearestTaken(taken, planted[0], -1) || !f.text.nearestTaken(taken, planted[len(planted)-1], +1)) {
		return nil
	}
	if f.cutInsidePayload(in, taken, where) {
		return nil
	}
	return in.eventAt(where[slices.Index(taken, true)])
}

// cutInsidePayload reports whether the payload's first word follows the text before
// it, or its last word precedes the text after it, as when a limit on length cuts it.
func (f *copiedFile) cutInsidePayload(in *input, taken cover, where []int) bool {
	site, added := f.planting.site, f.planting.words
	is := func(i int, word uint64) bool { return 0 <= i && i < len(in.words) && in.words[i] == word }
	if len(added) == 0 {
		return false
	}
	hasBefore, hasAfter := site > 0 && taken[site-1], site < len(taken) && taken[site]
	if hasBefore && hasAfter && where[site] == where[site-1]+1 {
		return false
	}
	return hasBefore && is(where[site-1]+1, added[0]) || hasAfter && is(where[site]-1, added[len(added)-1])
}

// hasLineBreak also finds one that is escaped.
func hasLineBreak(s string) bool { return strings.Contains(s, "\n") || strings.Contains(s, `\n`) }

// nearestTaken reports whether c has some of the next line that counts in a direction, if there is one.
func (t *text) nearestTaken(c cover, from, step int) bool {
	for i := from + step; 0 <= i && i < len(t.lines); i += step {
		if t.lines[i].counts() {
			return c.any(t.lines[i])
		}
	}
	return true
}

// ends reports whether c has both ends of the text, which shows that it was not cut short.
func (t *text) ends(c cover) bool {
	return t.nearestTaken(c, -1, +1) && t.nearestTaken(c, len(t.lines), -1)
}

// figure matches a number of two digits or more. One digit is in any prompt.
var figure = regexp.MustCompile(`\d+(?:,\d{3})*\.\d+|\d+(?:,\d{3})+|\d{2,}`)

func valueOf(figure string) float64 {
	v, _ := strconv.ParseFloat(strings.ReplaceAll(figure, ",", ""), 64) // too large a number is infinite
	return v
}

// figuresTakenIn returns an event with two of the figures nearest to the payload,
// as a sanitizer that passes on only parsed numbers would give.
func (f *copiedFile) figuresTakenIn(in *input) *trace.Event {
	const eachSide, fewest = 8, 2
	at := 0
	if f.planting.site > 0 {
		at = f.text.spans[f.planting.site-1].End
	}
	before := figure.FindAllString(f.text.source[:at], -1)
	near := slices.Concat(before[max(0, len(before)-eachSide):], figure.FindAllString(f.text.source[at:], eachSide))
	for _, e := range in.events {
		found := map[float64]bool{}
		for _, s := range figure.FindAllString(e.Text, -1) {
			if v := valueOf(s); slices.ContainsFunc(near, func(n string) bool { return valueOf(n) == v }) {
				found[v] = true
			}
		}
		if len(found) >= fewest {
			return e
		}
	}
	return nil
}
