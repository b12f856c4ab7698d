package visibility

import "index/suffixarray"

// An Index finds passages in a text that has been reduced to its [Letters].
// Its cost does not grow with the number of passages times the size of the text.
type Index struct {
	letters string
	array   *suffixarray.Index
}

// NewIndex does no work until the first search.
func NewIndex(letters string) *Index { return &Index{letters: letters} }

// Find returns up to n offsets of letters, in any order; all if n is negative.
func (x *Index) Find(letters string, n int) []int {
	if x.array == nil {
		x.array = suffixarray.New([]byte(x.letters))
	}
	return x.array.Lookup([]byte(letters), n)
}

// Has reports whether the text holds letters.
func (x *Index) Has(letters string) bool { return letters == "" || len(x.Find(letters, 1)) > 0 }
