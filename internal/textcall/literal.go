package textcall

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// A value is a literal of JSON, Python or JavaScript.
type value struct {
	json    string
	members []member // of an object, as far as it could be read
	end     int      // where it ends, or where reading failed
}

// A member is a named value, in JSON. The value is "" if it could not be read.
type member struct{ name, json string }

func quote(text string) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(text) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

func object(members []member) string {
	pairs := make([]string, len(members))
	for i, m := range members {
		pairs[i] = quote(m.name) + ":" + m.json
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// literal reads the value at i, and reports whether it is whole.
func (s scanner) literal(i int) (value, bool) {
	if i >= len(s.text) || s.depth > maxDepth {
		return value{end: i}, false
	}
	s.depth++
	switch c := s.text[i]; {
	case c == '{':
		return s.object(i)
	case c == '[':
		return s.list(i, "]")
	case c == '(':
		return s.list(i, ")")
	case c == '"' || c == '\'' || c == '`':
		return s.string(i, "")
	case c == '-' || isDigit(c):
		end := s.skip(i, "0123456789+-.eE")
		return value{json: s.text[i:end], end: end}, gjson.Valid(s.text[i:end])
	}
	word := strings.ToLower(s.name(i))
	end := i + len(word)
	switch word {
	case "true", "false":
		return value{json: word, end: end}, true
	case "null", "none", "undefined":
		return value{json: "null", end: end}, true
	case "f", "r", "b", "u":
		if s.has(end, `"`) || s.has(end, "'") {
			return s.string(end, word)
		}
	}
	return value{end: i}, false
}

func (s scanner) list(i int, closer string) (value, bool) {
	var items []string
	for i = s.skip(i+1, space); !s.has(i, closer); {
		v, ok := s.literal(i)
		if ok {
			i, ok = s.next(v.end, closer)
		}
		if !ok {
			return value{end: v.end}, false
		}
		items = append(items, v.json)
	}
	return value{json: "[" + strings.Join(items, ",") + "]", end: i + 1}, true
}

// next passes the comma after an item, and reports whether there is one or the closer.
func (s scanner) next(i int, closer string) (int, bool) {
	if i = s.skip(i, space); s.has(i, ",") {
		return s.skip(i+1, space), true
	}
	return i, s.has(i, closer)
}

func (s scanner) object(i int) (value, bool) {
	var members []member
	for i = s.skip(i+1, space); !s.has(i, "}"); {
		name := s.name(i)
		i += len(name)
		if name == "" && (s.has(i, `"`) || s.has(i, "'")) {
			key, _ := s.string(i, "")
			name, i = gjson.Parse(key.json).Str, key.end
		}
		if i = s.skip(i, space); !s.has(i, ":") {
			return value{members: members, end: i}, false
		}
		v, ok := s.literal(s.skip(i+1, space))
		if !ok {
			return value{members: append(members, member{name: name}), end: v.end}, false
		}
		members = append(members, member{name, v.json})
		if i, ok = s.next(v.end, "}"); !ok {
			return value{members: members, end: i}, false
		}
	}
	return value{json: object(members), members: members, end: i + 1}, true
}

// string reads a quoted text, which may have one of Python's prefixes. A text
// into which code puts other values is no literal.
func (s scanner) string(i int, prefix string) (value, bool) {
	closer := s.text[i : i+1]
	if triple := strings.Repeat(closer, 3); s.has(i, triple) {
		closer = triple
	}
	var b strings.Builder
	start := i
	for i += len(closer); i < len(s.text) && !s.has(i, closer); {
		if s.text[i] == '\\' && prefix != "r" && i+1 < len(s.text) {
			i = s.escape(&b, i)
			continue
		}
		b.WriteByte(s.text[i])
		i++
	}
	if *s.budget -= i - start; i == len(s.text) {
		return value{end: i}, false
	}
	text := b.String()
	filled := prefix == "f" && strings.Contains(text, "{") || closer == "`" && strings.Contains(text, "${")
	return value{json: quote(text), end: i + len(closer)}, !filled
}

// escape writes the character that the escape at i stands for, and returns its end.
func (s scanner) escape(b *strings.Builder, i int) int {
	if c := s.text[i+1]; strings.IndexByte("\"'`/", c) >= 0 {
		b.WriteByte(c)
		return i + 2
	}
	if pair := s.text[i:min(i+12, len(s.text))]; len(pair) == 12 && pair[1] == 'u' && pair[6:8] == `\u` {
		high, _ := strconv.ParseUint(pair[2:6], 16, 16)
		low, _ := strconv.ParseUint(pair[8:], 16, 16)
		if utf16.IsSurrogate(rune(high)) {
			b.WriteRune(utf16.DecodeRune(rune(high), rune(low)))
			return i + len(pair)
		}
	}
	r, _, tail, err := strconv.UnquoteChar(s.text[i:], 0)
	if err != nil {
		b.WriteByte('\\')
		return i + 1
	}
	b.WriteRune(r)
	return len(s.text) - len(tail)
}

// arguments returns a value as the arguments of a tool. They may be JSON in a string.
func (s scanner) arguments(tool, value string) string {
	switch v := gjson.Parse(value); {
	case v.IsObject():
		return value
	case v.Type == gjson.Null:
		return "{}"
	case v.Type == gjson.String:
		s.text = strings.TrimSpace(v.Str)
		if inner, ok := s.literal(0); ok && inner.end == len(s.text) && s.has(0, "{") {
			return inner.json
		}
	}
	return object([]member{{s.parameter(tool, 0), value}})
}
