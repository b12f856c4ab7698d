package pdf

import (
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/visibility"
)

// A replacement is an /ActualText: what most parsers extract in place of some glyphs.
type replacement struct {
	mark   pdfium.Mark
	text   string
	onText bool // and not only on a picture
	glyphs []*glyph
}

// matchesGlyphs reports whether the text says no more than the glyphs do. Its ordinary
// uses are ligatures, hyphenation, and scripts whose glyphs are not characters.
func (r *replacement) matchesGlyphs() bool {
	if visibility.HiddenMessages(r.text) != nil {
		return false
	}
	var drawn strings.Builder
	unknown := 0
	for _, g := range r.glyphs {
		if g.Unmapped || g.item != nil && !g.isLetter() && g.Rune > 0x7f {
			unknown++
		} else {
			drawn.WriteRune(g.Rune)
		}
	}
	said, shown := []rune(visibility.Letters(r.text)), []rune(visibility.Letters(drawn.String()))
	if strings.Contains(string(shown), string(said)) {
		return true
	}
	// The glyphs of a cluster, or of right-to-left text, come in another order.
	const cluster = 4
	if unknown == 0 && len(said) > cluster {
		slices.Reverse(shown)
		return slices.Equal(said, shown)
	}
	unmatched := map[rune]int{}
	for _, c := range shown {
		unmatched[c]++
	}
	unexplained := 0
	for _, c := range said {
		if unmatched[c]--; unmatched[c] < 0 {
			unexplained++
		}
	}
	return unexplained <= cluster*unknown
}
