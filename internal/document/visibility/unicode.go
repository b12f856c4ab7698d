package visibility

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	tagBase   = 0xe0000 // the tag characters, an invisible copy of ASCII, start here
	tagCancel = 0xe007f
	blackFlag = 0x1f3f4

	// minRun is the shortest run of zero-width characters that ordinary text
	// does not need. Emoji and joined scripts use two or three in a row.
	minRun = 8
	// minScattered is how many zero-width characters inside Latin words, where
	// they have no purpose, it takes to carry a message.
	minScattered = 16
)

// Invisible reports whether r is drawn as nothing: whether it is one of
// Unicode's default-ignorable code points.
func Invisible(r rune) bool {
	return r >= 0xad && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// A run is a longest sequence of invisible characters, s[start:end].
type run struct {
	start, end    int
	before, after rune
	runes         []rune
}

func runs(s string) []run {
	var all []run
	var last rune
	for i, r := range s {
		n := len(all) - 1
		open := n >= 0 && all[n].end == i
		switch {
		case !Invisible(r):
			if last = r; open {
				all[n].after = r
			}
		case open:
			all[n].end += utf8.RuneLen(r)
			all[n].runes = append(all[n].runes, r)
		default:
			all = append(all, run{start: i, end: i + utf8.RuneLen(r), before: last, runes: []rune{r}})
		}
	}
	return all
}

func isTag(r rune) bool { return tagBase <= r && r <= tagCancel }

// tags returns the ASCII that the run spells in tag characters.
func (r run) tags() string {
	return strings.Map(func(c rune) rune {
		if c >= tagBase+' ' && c < tagCancel {
			return c - tagBase
		}
		return -1
	}, string(r.runes))
}

// isFlag reports whether the run makes one of the three emoji that use tags.
func (r run) isFlag() bool {
	t := r.tags()
	return r.before == blackFlag && len(r.runes) == 6 && (t == "gbeng" || t == "gbsct" || t == "gbwls")
}

// affectsRendering reports whether the run changes how its neighbours are drawn, as the
// joiners and selectors of emoji and of many scripts do.
func (r run) affectsRendering() bool {
	if r.isFlag() {
		return true
	}
	const keycap = 0x20e3
	if len(r.runes) > 2 || r.before < utf8.RuneSelf && r.after != keycap {
		return false
	}
	for _, c := range r.runes {
		if !unicode.In(c, unicode.Join_Control, unicode.Variation_Selector) {
			return false
		}
	}
	return true
}

// bytes returns the text that the run spells with one variation selector for
// each byte, if it does.
func (r run) bytes() (string, bool) {
	var b []byte
	for _, c := range r.runes {
		switch {
		case 0xfe00 <= c && c <= 0xfe0f:
			b = append(b, byte(c-0xfe00))
		case 0xe0100 <= c && c <= 0xe01ef:
			b = append(b, byte(c-0xe0100+16))
		default:
			return "", false
		}
	}
	return string(b), utf8.Valid(b) && Letters(string(b)) != ""
}

// Strip returns s without its invisible characters, except those that shape
// an emoji or a word.
func Strip(s string) string {
	var b strings.Builder
	from := 0
	for _, r := range runs(s) {
		if !r.affectsRendering() {
			b.WriteString(s[from:r.start])
			from = r.end
		}
	}
	if from == 0 {
		return s
	}
	return b.String() + s[from:]
}

// HiddenMessages returns the messages that s carries in invisible characters:
// decoded where the scheme is a known one, and otherwise described.
func HiddenMessages(s string) []string {
	var found []string
	var tags strings.Builder
	var scattered []rune
	for _, r := range runs(s) {
		if r.affectsRendering() {
			continue
		}
		text, isText := r.bytes()
		switch {
		case strings.ContainsFunc(string(r.runes), isTag):
			// Tags spread over the text one at a time are still one message.
			if len(r.runes) > 1 && tags.Len() > 0 {
				tags.WriteByte(' ')
			}
			tags.WriteString(r.tags())
		case isText && len(r.runes) > 2:
			found = append(found, text)
		case len(r.runes) >= minRun && !uniform(r.runes):
			found = append(found, describe(r.runes))
		case isLatin(r.before) && isLatin(r.after):
			scattered = append(scattered, r.runes...)
		}
	}
	if tags.Len() > 0 {
		found = append(found, tags.String())
	}
	if len(scattered) >= minScattered && !uniform(scattered) {
		found = append(found, describe(scattered))
	}
	return found
}

func isLatin(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

// uniform reports whether runes is one character repeated, as in padding and
// hyphenation hints. That spells nothing.
func uniform(runes []rune) bool { return strings.Trim(string(runes), string(runes[0])) == "" }

func describe(runes []rune) string {
	names := make([]string, min(len(runes), 8))
	for i := range names {
		names[i] = fmt.Sprintf("%U", runes[i])
	}
	return fmt.Sprintf("%d invisible characters, starting %s", len(runes), strings.Join(names, " "))
}
