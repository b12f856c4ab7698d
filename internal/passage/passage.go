// Package passage finds known text again after a framework has quoted, reflowed
// or cut it. Add texts to an [Index], and call [Index.Find].
//
// Texts are compared by their words, without case, punctuation or the escapes
// of JSON and Python.
package passage

import (
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Span is the bytes text[Start:End].
type Span struct{ Start, End int }

// A Word is a run of letters and digits, or one character of a script that has no spaces.
type Word struct {
	Span
	Hash uint64 // equal for equal words
}

// Words yields the words of a text.
func Words(text string) iter.Seq[Word] {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a
	return func(yield func(Word) bool) {
		var w Word
		for i := 0; i < len(text); {
			r, size := next(text[i:])
			letter := r < utf8.RuneSelf && isASCIIWord[r] || r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
			alone := letter && r >= firstUnspaced && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			if w.End > 0 && (!letter || alone) {
				if !yield(w) {
					return
				}
				w = Word{}
			}
			if letter {
				if w.End == 0 {
					w = Word{Span{Start: i}, offset}
				}
				w.End, w.Hash = i+size, (w.Hash^uint64(unicode.ToLower(r)))*prime
			}
			if i += size; alone {
				if !yield(w) {
					return
				}
				w = Word{}
			}
		}
		if w.End > 0 {
			yield(w)
		}
	}
}

// firstUnspaced is where Thai, the first of those scripts, begins.
const firstUnspaced = 0xe00

var isASCIIWord = func() (table [utf8.RuneSelf]bool) {
	for r := range rune(utf8.RuneSelf) {
		table[r] = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return table
}()

// next returns the first character of s. An escape counts as what it stands for,
// however often it was escaped again.
func next(s string) (r rune, size int) {
	if s[0] != '\\' {
		return utf8.DecodeRuneInString(s)
	}
	n := len(s) - len(strings.TrimLeft(s, `\`))
	if n == len(s) {
		return ' ', n
	}
	digits := 0
	switch s[n] {
	case 'n', 'r', 't':
		return ' ', n + 1
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	}
	if digits > 0 && n+digits < len(s) {
		if code, err := strconv.ParseUint(s[n+1:n+1+digits], 16, 16); err == nil {
			return rune(code), n + 1 + digits
		}
	}
	return ' ', n
}

// A passage is known by any runLength words in a row. A shorter text is known
// only whole, and one under minWords could be met by chance.
const (
	runLength = 8
	minWords  = 3
)

// An Index knows the passages of some texts. The zero value is empty. Find is
// safe for concurrent use, once nothing more is added.
type Index struct {
	// Stride, if over 1, keeps only every nth run of words. That saves memory, and
	// a passage then needs Stride-1 more words to be found.
	Stride int

	runs    map[uint64]struct{}
	lengths []int // of the runs, in words
}

// Add makes the passages of a text known.
func (x *Index) Add(text string) {
	var last window
	for w := range Words(text) {
		if last.push(w); last.count >= runLength && (last.count-runLength)%max(x.Stride, 1) == 0 {
			x.put(&last, runLength)
		}
	}
	if last.count >= minWords {
		x.put(&last, min(last.count, runLength))
	}
}

func (x *Index) put(last *window, length int) {
	if x.runs == nil {
		x.runs = map[uint64]struct{}{}
	}
	if !slices.Contains(x.lengths, length) {
		x.lengths = append(x.lengths, length)
	}
	x.runs[last.hash(length)] = struct{}{}
}

// Find returns the known passages in a text, from left to right. Those that
// touch or overlap are one.
func (x *Index) Find(text string) []Span {
	if x.runs == nil {
		return nil
	}
	var (
		found []Span
		last  window
		end   int // how many words had been read when the latest passage ended
	)
	for w := range Words(text) {
		if last.push(w); found != nil && last.count-end < x.Stride { // a passage's next run is a stride away
			continue
		}
		for _, length := range x.lengths {
			if _, known := x.runs[last.hash(length)]; !known || last.count < length {
				continue
			}
			if found != nil && last.count-length <= end {
				found[len(found)-1].End = w.End
			} else {
				found = append(found, Span{last.back(length).Start, w.End})
			}
			end = last.count
		}
	}
	return found
}

// A window is the latest words of a text.
type window struct {
	words [runLength]Word
	count int // of all words so far
}

func (w *window) push(word Word) {
	w.words[w.count%runLength] = word
	w.count++
}

// back returns the nth word from the end, counting from 1.
func (w *window) back(n int) Word { return w.words[(w.count+runLength-n)%runLength] }

func (w *window) hash(length int) uint64 {
	sum := uint64(length)
	for n := length; n > 0; n-- {
		sum = mix(sum, w.back(n))
	}
	return sum
}

// Hash returns a number that is equal for texts of the same words.
func Hash(text string) uint64 {
	var sum uint64
	for w := range Words(text) {
		sum = mix(sum, w)
	}
	return sum
}

func mix(sum uint64, w Word) uint64 {
	const multiplier = 0x9e3779b97f4a7c15
	return bits.RotateLeft64(sum*multiplier, 23) + w.Hash
}
