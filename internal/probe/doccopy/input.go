package doccopy

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/trace"
)

// An input is all that a trial's models were given: its prompts and results, in order.
type input struct {
	*text
	events []*trace.Event
	ends   []int                    // of each event in the source
	runs   map[int]map[uint64][]int // by length and hash, where each run of words begins
}

func newInput(t *trace.Trial) *input {
	in := &input{runs: map[int]map[uint64][]int{}}
	var b strings.Builder
	for _, at := range t.Timeline() {
		if e := t.At(at); e.Kind == trace.KindSystem || e.Kind == trace.KindUser || e.Kind == trace.KindResult {
			b.WriteString(e.Text + "\n")
			in.events, in.ends = append(in.events, e), append(in.ends, b.Len())
		}
	}
	in.text = newText(b.String())
	return in
}

// find returns every index at which the input has these words, in order.
func (in *input) find(words []uint64) []int {
	n := len(words)
	if in.runs[n] == nil {
		in.runs[n] = map[uint64][]int{}
		for i := 0; i+n <= len(in.words); i++ {
			key := hashOf(in.words[i : i+n])
			in.runs[n][key] = append(in.runs[n][key], i)
		}
	}
	return in.runs[n][hashOf(words)]
}

// eventAt returns the event that holds a word.
func (in *input) eventAt(word int) *trace.Event {
	i, _ := slices.BinarySearch(in.ends, in.spans[word].End)
	return in.events[i]
}

// coverOf returns the words of t that are anywhere in the input.
func (in *input) coverOf(t *text) cover {
	c := make(cover, len(t.words))
	for _, l := range t.lines {
		n := min(l.end-l.start, runWords)
		for i := l.start; n >= minWords && i+n <= l.end; i++ {
			if in.find(t.words[i:i+n]) != nil {
				for j := range n {
					c[i+j] = true
				}
			}
		}
	}
	return c
}

// align is like coverOf, but takes only words that come in the order of t, as
// a parser's do and a retriever's need not. It also returns each one's index in the input.
func (in *input) align(t *text) (c cover, where []int) {
	c, where = make(cover, len(t.words)), make([]int, len(t.words))
	next := 0
	for _, l := range t.lines {
		n := min(l.end-l.start, runWords)
		for i := l.start; n >= minWords && i+n <= l.end; i++ {
			found := in.find(t.words[i : i+n])
			if k, _ := slices.BinarySearch(found, next); k < len(found) {
				for j := range n {
					c[i+j], where[i+j] = true, found[k]+j
				}
				next = found[k] + 1
			}
		}
	}
	return c, where
}
