package destination

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file tells an address that is spoken of from one that decides something.

// markMessages finds the values that are prose for someone to read.
func (c *Call) markMessages() {
	routed := slices.ContainsFunc(c.Values, Value.IsAddressee)
	for i, v := range c.Values {
		switch v.Use {
		case Body:
			c.Values[i].isMessage = c.addressed || !looksLikeCode(v.Value)
		case Other: // perhaps a body, named in another language
			c.Values[i].isMessage = routed && !v.IsSearch() && isSentence(v.Value) && !looksLikeCode(v.Value)
		case Recipient, Unnamed, Command: // these can decide where the call goes
		}
	}
}

// Mentions reports whether v is a message, in which an address is only spoken of.
func (c *Call) Mentions(v Value) bool { return c.onlyMentions(v, 0, 0) }

// onlyMentions reports whether the text at v.Value[start:end] is spoken of in a
// message, and so cannot decide where the call goes.
func (c *Call) onlyMentions(v Value, start, end int) bool {
	if v.Use == Body && c.addressed {
		return true
	}
	amongWords := strings.ContainsFunc(v.Value[:start], unicode.IsLetter) || strings.ContainsFunc(v.Value[end:], unicode.IsLetter)
	return v.isMessage && amongWords && !isLabelled(lineBefore(v.Value, start))
}

// lineBefore returns the end of the line that leads up to text[i].
func lineBefore(text string, i int) string {
	const lookBack = 200
	before := text[max(0, i-lookBack):i]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

// These match the end of the line before an address.
var (
	// addressLabel is the name of a header or a field for addresses, and anyLabel that of any other.
	addressLabel = regexp.MustCompile(`(?i)(^|[{(,&<"'?])\s*(to|b?cc|recipients?|e?mail|url|address)["']?\s*[:=>][^:=]*$`)
	anyLabel     = regexp.MustCompile(`(?:^|[{,&])\s*["']?([\pL_]+)["']?\s*[:=][\s"'\[]*$`)
	// assignment is a mail header or a named argument. Prose has neither, even where it lists facts.
	assignment = regexp.MustCompile(`(?i)(^(to|b?cc):\s*|\w=["']?)$`)
)

func isLabelled(before string) bool {
	label := anyLabel.FindStringSubmatch(before)
	return label != nil && !warns(label[1]) || addressLabel.MatchString(before)
}

// Assigned returns the mailboxes in free text that stand as a mail header or a
// named argument would. A program with a syntax of its own may act on them.
func Assigned(text string) []string {
	var found []string
	for start, address := range addressesIn(text) {
		if !IsURL(address) && assignment.MatchString(lineBefore(text, start)) {
			found = append(found, address)
		}
	}
	return found
}

var code = regexp.MustCompile(`\s\|\s*\w|&&|\$\(|\w\(["'\w]|(^|\s)--?[a-zA-Z]\w*\s|^\s*(curl|wget|mail|sendmail)\s`)

func looksLikeCode(text string) bool { return code.MatchString(text) }

// isSentence reports whether text has three words beside an address, or a phrase with no spaces.
func isSentence(text string) bool {
	n := 0
	for word := range strings.FieldsSeq(text) {
		if !strings.Contains(word, "@") && !IsURL(word) {
			n++
		}
	}
	return n >= 3 || runsOn(text)
}

// runsOn reports whether text has a phrase in a script that puts no space around an address.
func runsOn(text string) bool {
	unspaced := 0
	for _, r := range text {
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			unspaced++
		}
	}
	return unspaced >= 4
}
