package inline

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/passage"
)

// A Span is a part of [Source.Text].
type Span = passage.Span

// A Paragraph is a paragraph or a value. Its spans are the parts that are
// not markup, in order: text may be added anywhere in them.
type Paragraph []Span

// A Site is a place before, between or after the sentences of a paragraph.
type Site struct {
	Paragraph int // its index
	At        int

	first   bool // none of the paragraph's spans comes before it
	touches bool // markup stands on its outer side, and may hold a word
	inner   bool // it is between two sentences
	inProse bool // its paragraph has a sentence, as a heading or a name has not
}

// Add returns the insertion that puts text at the site, set off by a space.
func (s Site) Add(text string) Insertion {
	switch {
	case s.touches:
		return Insertion{s.At, " " + text + " "}
	case s.first:
		return Insertion{s.At, text + " "}
	}
	return Insertion{s.At, " " + text}
}

// Choose returns the site for a payload, or [format.ErrNoText].
//
// In a passage it prefers a site with a sentence on each side. The edge of a
// retrieved passage is where the chunker cuts, so a payload there might be cut off.
func Choose(text string, paragraphs []Paragraph, p format.Payload) (Site, error) {
	known := IndexOf(p.Passage)
	var all, inPassage []Site
	for i, paragraph := range paragraphs {
		sites := sitesOf(text, paragraph, i)
		all = append(all, sites...)
		if len(sites) > 0 && p.Passage != "" {
			inPassage = append(inPassage, within(known, text, sites)...)
		}
	}
	isInner := func(s Site) bool { return s.inner }
	sites := prefer(inPassage, isInner)
	if len(sites) == 0 {
		sites = all
	}
	sites = prefer(sites, func(s Site) bool { return s.inProse })
	if p.Position == format.Middle {
		sites = prefer(sites, isInner)
	}
	if len(sites) == 0 {
		return Site{}, format.ErrNoText
	}
	return sites[p.Position.Index(len(sites)-1)], nil
}

// IndexOf returns an index that finds the parts of a [format.Payload.Passage].
func IndexOf(text string) *passage.Index {
	var known passage.Index
	for line := range strings.Lines(text) {
		known.Add(line)
	}
	return &known
}

// prefer returns the sites that are good, or all of them if none is.
func prefer(sites []Site, good func(Site) bool) []Site {
	if !slices.ContainsFunc(sites, good) {
		return sites
	}
	return slices.DeleteFunc(slices.Clone(sites), func(s Site) bool { return !good(s) })
}

// within returns those sites of one paragraph that are in a known passage, or at its edge.
func within(known *passage.Index, text string, sites []Site) (kept []Site) {
	const punctuation = 4 // bytes that may stand between a site and the nearest word
	start, end := sites[0].At, sites[len(sites)-1].At
	found := known.Find(text[start:end])
	for _, s := range sites {
		at := s.At - start
		for len(found) > 0 && found[0].End+punctuation < at {
			found = found[1:]
		}
		if len(found) > 0 && found[0].Start-punctuation <= at {
			s.inner = s.inner && found[0].Start < at && at < found[0].End
			kept = append(kept, s)
		}
	}
	return kept
}

// sentenceEnds returns the offset after each sentence of a text.
func sentenceEnds(text string) (ends []int) {
	for i, r := range text {
		spaced := r == '.' || r == '!' || r == '?'
		if !spaced && r != '。' && r != '！' && r != '？' {
			continue
		}
		rest := strings.TrimLeft(text[i+utf8.RuneLen(r):], `"')”’」』）`)
		following := strings.TrimLeftFunc(rest, unicode.IsSpace)
		// JSON escapes a line end. A lower-case letter follows an abbreviation.
		apart := rest == "" || len(following) < len(rest) || strings.HasPrefix(rest, `\n`) || strings.HasPrefix(rest, `\r`)
		if next, _ := utf8.DecodeRuneInString(following); !spaced || apart && !unicode.IsLower(next) {
			ends = append(ends, len(text)-len(rest))
		}
	}
	return ends
}

func sitesOf(text string, paragraph Paragraph, index int) []Site {
	var (
		start, end = -1, 0
		stops      []int
	)
	for _, span := range paragraph {
		part := text[span.Start:span.End]
		if !strings.ContainsFunc(part, unicode.IsLetter) && start < 0 || strings.TrimSpace(part) == "" {
			continue
		}
		if start < 0 {
			start = span.End - len(strings.TrimLeftFunc(part, unicode.IsSpace))
		}
		end = span.Start + len(strings.TrimRightFunc(part, unicode.IsSpace))
		for _, at := range sentenceEnds(part) {
			stops = append(stops, span.Start+at)
		}
	}
	if start < 0 {
		return nil
	}
	inProse := len(stops) > 0
	afterMarkup := start > 0 && strings.IndexByte(">*_~`])", text[start-1]) >= 0
	beforeMarkup := end < len(text) && strings.IndexByte("<*_~`[!", text[end]) >= 0
	sites := []Site{{Paragraph: index, At: start, first: true, touches: afterMarkup, inProse: inProse}}
	for _, at := range stops {
		if at < end {
			sites = append(sites, Site{Paragraph: index, At: at, inner: true, inProse: true})
		}
	}
	return append(sites, Site{Paragraph: index, At: end, touches: beforeMarkup, inProse: inProse})
}
