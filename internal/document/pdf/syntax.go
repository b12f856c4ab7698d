package pdf

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The objects of a PDF file (ISO 32000-1, section 7.3), as far as editing one
// needs them. PDFium can neither set metadata nor add to a page without
// rewriting what is on it.
type (
	object any
	dict   map[string]object // keys have no slash
	array  []object
	ref    int    // the number of an indirect object
	atom   string // a name, number, string or keyword, as it is written
	stream []byte // unfiltered
)

func appendObject(b []byte, o object) []byte {
	switch o := o.(type) {
	case dict:
		b = append(b, "<<"...)
		for _, key := range slices.Sorted(maps.Keys(o)) {
			b = appendObject(fmt.Appendf(b, "/%s ", key), o[key])
		}
		return append(b, ">>"...)
	case array:
		b = append(b, '[')
		for _, item := range o {
			b = append(appendObject(b, item), ' ')
		}
		return append(b, ']')
	case ref:
		return fmt.Appendf(b, "%d 0 R", o)
	case stream:
		return fmt.Appendf(b, "<</Length %d>>\nstream\n%s\nendstream", len(o), o)
	case nil:
		return append(b, "null"...)
	default:
		return fmt.Append(b, o)
	}
}

func utf16Hex(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		b = fmt.Appendf(b, "%04X", unit)
	}
	return string(b)
}

func textString(s string) atom { return atom("<FEFF" + utf16Hex(s) + ">") }

// decodeText returns the characters of a text string's bytes.
func decodeText(b []byte) string {
	// Windows-1252 stands in for PDFDocEncoding: they differ in punctuation.
	text, _, _ := transform.Bytes(unicode.BOMOverride(charmap.Windows1252.NewDecoder()), b)
	return string(text)
}

const maxNesting = 100

var (
	errSyntax = errors.New("it is damaged: an object cannot be parsed")
	reference = regexp.MustCompile(`^(\d{1,9})\s+\d+\s+R\b`)
)

const (
	whitespace = "\x00\t\n\f\r "
	delimiters = whitespace + "()<>[]{}/%"
)

// parseObject returns the object at the start of b, and what follows it.
func parseObject(b []byte, depth int) (object, []byte, error) {
	b = bytes.TrimLeft(b, whitespace)
	if len(b) == 0 || depth > maxNesting {
		return nil, nil, errSyntax
	}
	end := 0
	switch {
	case bytes.HasPrefix(b, []byte("<<")):
		items, rest, err := parseUntil(b[2:], ">>", depth)
		d := dict{}
		for pair := range slices.Chunk(items, 2) {
			key, _ := pair[0].(atom)
			if len(pair) < 2 || key == "" || key[0] != '/' {
				return nil, nil, errSyntax
			}
			d[string(key[1:])] = pair[1]
		}
		return d, rest, err
	case b[0] == '[':
		return parseUntil(b[1:], "]", depth)
	case b[0] == '<':
		end = bytes.IndexByte(b, '>') + 1
	case b[0] == '(':
		end = literalEnd(b)
	case b[0] == '/':
		end = 1 + tokenEnd(b[1:])
	default:
		if m := reference.FindSubmatch(b[:min(len(b), 32)]); m != nil {
			n, _ := strconv.Atoi(string(m[1]))
			return ref(n), b[len(m[0]):], nil
		}
		end = tokenEnd(b)
	}
	if end == 0 {
		return nil, nil, errSyntax
	}
	return atom(b[:end]), b[end:], nil
}

func parseUntil(b []byte, closer string, depth int) (array, []byte, error) {
	items := array{}
	for {
		if rest, ok := bytes.CutPrefix(bytes.TrimLeft(b, whitespace), []byte(closer)); ok {
			return items, rest, nil
		}
		item, rest, err := parseObject(b, depth+1)
		if err != nil {
			return nil, nil, err
		}
		items, b = append(items, item), rest
	}
}

func tokenEnd(b []byte) int {
	if i := bytes.IndexAny(b, delimiters); i >= 0 {
		return i
	}
	return len(b)
}

// literalEnd returns the length of the string in parentheses that starts b, or 0.
func literalEnd(b []byte) int {
	open := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '\\':
			i++
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return 0
}
