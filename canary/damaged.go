package canary

import "bytes"

// maxDropped is how many characters a damaged token may lack. No whole token
// is that short, so none can be taken for another's damaged copy.
const maxDropped = 2

func (t *Text) findDamaged(m *Marker) (Match, bool) {
	if len(m.body) == 0 {
		return Match{}, false
	}
	prefix := m.plain[:len(m.plain)-len(m.body)]
	for _, v := range t.folded() {
		var spans []span
		for from := 0; ; from++ {
			i := bytes.Index(v.folded[from:], prefix)
			if i < 0 {
				break
			}
			from += i
			body := from + len(prefix)
			for end := body + subsequenceLen(v.folded[body:], m.body); end >= body+len(m.body)-maxDropped; end-- {
				if spans == nil {
					spans = v.spans(new([]span))
				}
				if end == len(spans) || spans[end-1].end < spans[end].start {
					return Match{int(spans[from].start), int(spans[end-1].end), Damaged}, true
				}
			}
		}
	}
	return Match{}, false
}

// subsequenceLen returns the length of the longest prefix of text that is body with some
// characters dropped.
func subsequenceLen(text, body []byte) (n int) {
	for _, c := range body {
		if n < len(text) && text[n] == c {
			n++
		}
	}
	return n
}
