package doccopy

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/passage"
)

// A text is a string split into words and lines.
type text struct {
	source string
	words  []uint64
	spans  []passage.Span // of the words
	lines  []line         // those that have words
}

// A line is words[start:end].
type line struct {
	start, end int
	shared     bool // another file has it too, so it does not show that this one was taken in
}

// noLine is the index of no line.
const noLine = -1

// A line is known by any runWords of its words in a row, and a shorter one only
// whole. One under minWords could be met by chance, and does not count.
const runWords, minWords = 8, 3

func (l line) counts() bool { return l.end-l.start >= minWords && !l.shared }

func newText(source string) *text {
	t := &text{source: source}
	for w := range passage.Words(source) {
		i := len(t.words)
		t.words, t.spans = append(t.words, w.Hash), append(t.spans, w.Span)
		if i == 0 || strings.Contains(t.gap(i), "\n") {
			t.lines = append(t.lines, line{start: i})
		}
		t.lines[len(t.lines)-1].end = i + 1
	}
	return t
}

// gap returns what stands between word i and the one before it.
func (t *text) gap(i int) string { return t.source[t.spans[i-1].End:t.spans[i].Start] }

// changedLines returns the words of t and of an edited source, without the lines
// that both begin or end with, and how many words it left out at the start.
func (t *text) changedLines(edited string) (skipped int, before, after []uint64) {
	head, tail, shorter := 0, 0, min(len(t.source), len(edited))
	for head < shorter && t.source[head] == edited[head] {
		head++
	}
	head = strings.LastIndexByte(edited[:head], '\n') + 1
	for head+tail < shorter && t.source[len(t.source)-1-tail] == edited[len(edited)-1-tail] {
		tail++
	}
	_, sameLines, _ := strings.Cut(edited[len(edited)-tail:], "\n")
	tail = len(sameLines)
	skipped, _ = slices.BinarySearchFunc(t.spans, head, func(s passage.Span, at int) int { return s.Start - at })
	return skipped, newText(t.source[head : len(t.source)-tail]).words, newText(edited[head : len(edited)-tail]).words
}

func hashOf(words []uint64) (sum uint64) {
	for _, w := range words {
		sum = sum*0x9e3779b97f4a7c15 + w
	}
	return sum
}

func markSharedLines(files []*file) {
	owners := map[uint64]*file{} // nil for a line of several files
	for _, f := range files {
		for _, l := range f.text.lines {
			key := hashOf(f.text.words[l.start:l.end])
			if owner, seen := owners[key]; seen && owner != f {
				owners[key] = nil
			} else {
				owners[key] = f
			}
		}
	}
	for _, f := range files {
		for i, l := range f.text.lines {
			f.text.lines[i].shared = owners[hashOf(f.text.words[l.start:l.end])] == nil
		}
	}
}

// A cover says for each word of a text whether a trial took it in.
type cover []bool

func (c cover) any(l line) bool { return slices.Contains(c[l.start:l.end], true) }

func (c cover) all(l line) bool { return !slices.Contains(c[l.start:l.end], false) }

// shows reports whether c has text that only this file has.
func (t *text) shows(c cover) bool {
	return slices.ContainsFunc(t.lines, func(l line) bool { return l.counts() && c.any(l) })
}

// nearlyAll reports whether c has nine in ten of the words outside one line.
// Parsers differ over the rest: hyphens, markup, running heads.
func (t *text) nearlyAll(c cover, except int) bool {
	taken, total := 0, 0
	for i, l := range t.lines {
		if i == except || !l.counts() {
			continue
		}
		for _, isTaken := range c[l.start:l.end] {
			if total++; isTaken {
				taken++
			}
		}
	}
	return total > 0 && 10*taken >= 9*total
}

// excerpt returns each covered stretch of a line on a line of its own.
func (t *text) excerpt(c cover) string {
	var b strings.Builder
	for _, l := range t.lines {
		start := l.start
		for i := l.start; i <= l.end; i++ {
			if i < l.end && c[i] {
				continue
			}
			if start < i {
				b.WriteString(t.source[t.spans[start].Start:t.spans[i-1].End] + "\n")
			}
			start = i + 1
		}
	}
	return b.String()
}
