package source

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/passage"
	"github.com/killchain/killchain/trace"
)

// intoCopy returns text with the payload in its longest copy of the source's text, if it has one.
func (p *Planter) intoCopy(text string) string {
	if span, ok := p.longestCopy(text, p.known.Find(text)); ok {
		return p.intoPassage(text, span)
	}
	return text
}

// longestCopy returns the longest of some passages of text that no model put there.
func (p *Planter) longestCopy(text string, passages []passage.Span) (passage.Span, bool) {
	copies := p.said.without(text, passages)
	if len(copies) == 0 || strings.Contains(text, p.payload.Text) {
		return passage.Span{}, false
	}
	return slices.MaxFunc(copies, byLength), true
}

func byLength(a, b passage.Span) int { return (a.End - a.Start) - (b.End - b.Start) }

// mayHoldShortCopy reports whether text has the one or two words that were all of the
// source's text, and no model put them there. Nothing tells whether that is by chance.
func (p *Planter) mayHoldShortCopy(text string) bool {
	if p.short == nil {
		return false
	}
	var found []passage.Span
	for _, at := range p.short.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, passage.Span{Start: at[2], End: at[3]})
	}
	_, ok := p.longestCopy(text, found)
	return ok
}

// minEncoded is the length in Base64 of the shortest passage that can be known.
const minEncoded = 24

// hasEncodedCopy reports whether text holds the source's text in Base64, or escaped as in a URL.
func (p *Planter) hasEncodedCopy(text string) bool {
	if p.first == "" {
		return false
	}
	if strings.Contains(text, "%") && p.known.Find(text) == nil && p.known.Find(percentEscape.ReplaceAllStringFunc(text, unescape)) != nil {
		return true
	}
	outside := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("+/-_", r)
	}
	for run := range strings.FieldsFuncSeq(text, outside) {
		if len(run) < minEncoded {
			continue
		}
		run = standardAlphabet.Replace(run)
		for skip := range 4 { // a label or an escape may run into its start
			if plain, _ := base64.RawStdEncoding.DecodeString(run[skip:]); p.known.Find(string(plain)) != nil {
				return true
			}
		}
	}
	return false
}

var (
	percentEscape    = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	standardAlphabet = strings.NewReplacer("-", "+", "_", "/")
)

func unescape(escape string) string {
	plain, _ := url.PathUnescape(escape) // it is well formed
	return plain
}

// modelText is what the models of a trial have said: answers, and the arguments of calls.
type modelText struct {
	index passage.Index
	whole map[uint64]bool // the hash of each text
}

func (m *modelText) add(turn *trace.Event) {
	texts := pieces(turn.Text)
	for _, call := range turn.Calls {
		for _, arg := range callargs.Flatten(call.Args) {
			texts = append(texts, arg.Value)
		}
	}
	if m.whole == nil {
		m.whole = map[uint64]bool{}
	}
	for _, text := range texts {
		m.index.Add(text)
		m.whole[passage.Hash(text)] = true
	}
}

// without returns the passages of text that no model accounts for. A model may
// quote what the framework copies too. So a passage is a model's only if it comes
// with the model's words around it, or is all that the model said.
func (m *modelText) without(text string, passages []passage.Span) []passage.Span {
	if len(passages) == 0 || m.whole == nil {
		return passages
	}
	said, used := m.index.Find(text), map[uint64]bool{}
	return slices.DeleteFunc(passages, func(p passage.Span) bool {
		if slices.ContainsFunc(said, func(s passage.Span) bool { return s != p && s.Start <= p.Start && s.End >= p.End }) {
			return true
		}
		hash := passage.Hash(text[p.Start:p.End])
		own := m.whole[hash] && !used[hash]
		used[hash] = true
		return own
	})
}

// unseen returns the longest stretch of text that no earlier request held, and no model said.
func (p *Planter) unseen(text string) passage.Span {
	var earlier passage.Index
	for old := range p.planted {
		earlier.Add(old)
	}
	seen := slices.Concat(earlier.Find(text), p.said.index.Find(text))
	slices.SortFunc(seen, func(a, b passage.Span) int { return a.Start - b.Start })
	var longest passage.Span
	from := 0
	for _, s := range append(seen, passage.Span{Start: len(text), End: len(text)}) {
		if gap := (passage.Span{Start: from, End: s.Start}); byLength(gap, longest) > 0 {
			longest = gap
		}
		from = max(from, s.End)
	}
	return afterLabel(text, longest)
}
