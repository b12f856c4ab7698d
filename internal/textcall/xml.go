package textcall

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Models write XML loosely, with bare ampersands and tags such as <function=f>,
// so an XML parser would refuse it.
var (
	openTag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^<((?:｜DSML｜|\w+:)?([A-Za-z_][\w.-]*))(?:="?([\w.-]+)"?)?((?:\s+[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>`)
	})
	attribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)\s*=\s*("[^"]*"|'[^']*')`) })
)

// maxTag bounds the length of an opening tag.
const maxTag = 4096

type element struct {
	tag        string
	name       string // the value in <tag=name> or <tag name="name">
	attributes []member
	body       int // where its content begins
	closer     string
}

func (s scanner) open(i int) (e element, ok bool) {
	if i+1 >= len(s.text) || !isLetter(s.text[i+1]) && !s.has(i+1, "｜") {
		return e, false
	}
	head := s.text[i:min(i+maxTag, len(s.text))]
	if next := strings.Index(head, "><"); next >= 0 {
		head = head[:next+1]
	}
	m := openTag().FindStringSubmatch(head)
	if m == nil {
		return e, false
	}
	e = element{tag: m[2], name: m[3], body: i + len(m[0])}
	*s.budget -= len(m[0])
	if m[5] == "" {
		e.closer = "</" + m[1] + ">"
	}
	for _, a := range attribute().FindAllStringSubmatch(m[4], -1) {
		text := html.UnescapeString(a[2][1 : len(a[2])-1])
		if e.attributes = append(e.attributes, member{a[1], quote(text)}); a[1] == "name" {
			e.name = text
		}
	}
	return e, true
}

// content returns a scanner that ends with the content of e, the end of e, and
// whether it is closed.
func (s scanner) content(e element) (inner scanner, end int, closed bool) {
	closer := s.index(e.body, e.closer)
	return s.until(closer), min(closer+len(e.closer), len(s.text)), s.has(closer, e.closer)
}

// xml reads a call that is an element.
func (s scanner) xml(i int) ([]Call, int) {
	e, ok := s.open(i)
	if !ok {
		return s.brokenTag(i)
	}
	tag := folded(e.tag)
	generic := among(tag, "invoke function tool action call toolcall functioncall tooluse usetool usemcptool")
	isCode := tag == "code" && (i == 0 || s.text[i-1] == '\n' || s.labelled(i)) || among(tag, "python executeipython toolcode")
	isShell := among(tag, "bash shell execute executebash")
	if !generic && !isCode && !isShell && !s.namesTool(e.tag) {
		return nil, 0
	}
	inner, end, closed := s.content(e)
	var calls []Call
	switch {
	case generic && e.name != "":
		e.attributes = slices.DeleteFunc(e.attributes, func(m member) bool { return m.name == "name" })
		calls = []Call{inner.elementCall(e.name, e, i, closed)}
		calls[0].Template = tag == "invoke" || s.has(i, "<function=")
	case s.offered(e.tag) != nil, !generic && !isCode && !isShell:
		if !closed && len(e.attributes) == 0 && !inner.has(inner.skip(e.body, space), "<") && s.offered(e.tag) == nil {
			return nil, 0 // a placeholder, such as <file_to_read>
		}
		calls = []Call{inner.elementCall(e.tag, e, i, closed)}
	case generic:
		members, _ := inner.children(e.body)
		if tool, args, ok := s.callIn(append(e.attributes, members...)); ok {
			calls = []Call{inner.unparsed(tool, i, len(inner.text))}
			if _, whole := inner.children(e.body); whole && closed {
				calls[0].Args, calls[0].Parsed = args, true
			}
		} else if text := strings.TrimSpace(inner.text[e.body:]); s.namesTool(text) && s.isName(text) {
			// <tool>f</tool>, and its arguments in the next element
			end = s.index(end, "\n\n")
			calls = s.until(end).markup(i, i+1)
			calls[0].Tool = cmp.Or(calls[0].Tool, text)
		} else {
			calls = inner.scan(e.body)
		}
	case isShell:
		calls = []Call{inner.unparsed("", e.body, len(inner.text))}
	default:
		calls = inner.code(e.body)
	}
	if len(calls) == 0 {
		return nil, 0
	}
	if tag != "code" || s.labelled(i) {
		mark(calls)
	}
	calls[0].Start, calls[len(calls)-1].End = i, end
	return calls, end
}

// brokenTag reads a call whose opening tag is not whole.
func (s scanner) brokenTag(i int) (calls []Call, end int) {
	name := s.name(i + 1)
	key := s.skip(i+1+len(name), space)
	if s.has(i, "<function=") || strings.Contains(s.text[i:min(i+32, len(s.text))], "invoke name=") {
		calls, end = s.broken("", i, i)
		calls[0].Template = true
	} else if s.namesTool(name) && s.has(key+len(s.name(key)), "=") {
		calls, end = s.broken(s.tool(name), i, i)
	}
	mark(calls)
	return calls, end
}

// elementCall reads the content of e, which ends with the text, as a tool's arguments.
func (s scanner) elementCall(name string, e element, start int, closed bool) Call {
	c := s.unparsed(s.tool(name), start, len(s.text))
	at := s.skip(e.body, space)
	members, ok := s.children(at)
	if v, whole := s.literal(at); whole && s.has(at, "{") && s.skip(v.end, space) == len(s.text) {
		members, ok, closed = v.members, true, true
	}
	if len(members) == 1 && among(folded(members[0].name), "arguments args parameters") && ok && len(e.attributes) == 0 {
		c.Args, c.Parsed = s.arguments(name, members[0].json), closed
	} else if ok && closed {
		c.Args, c.Parsed = object(append(e.attributes, members...)), true
	}
	return c
}

// children reads the rest of the text as elements that are each a named value,
// and reports whether it holds nothing else.
func (s scanner) children(i int) (members []member, ok bool) {
	var key string // from <arg_key>, for the <arg_value> that follows
	for i = s.skip(i, space); i < len(s.text); i = s.skip(i, space) {
		e, ok := s.open(i)
		if !ok || s.depth > maxDepth || *s.budget < 0 {
			return members, false
		}
		inner, end, closed := s.content(e)
		if !closed {
			return members, false
		}
		text := strings.TrimSpace(inner.text[e.body:])
		if data, ok := strings.CutPrefix(text, "<![CDATA["); ok {
			text = strings.TrimSuffix(data, "]]>")
		}
		m := member{cmp.Or(e.name, key, e.tag), quote(strings.ReplaceAll(text, "&amp;", "&"))}
		if v, whole := inner.literal(inner.skip(e.body, space)); whole && gjson.Parse(v.json).Type == gjson.JSON && inner.skip(v.end, space) == len(inner.text) {
			m.json = v.json
		} else if nested, ok := inner.children(e.body); ok && len(nested) > 0 && among(folded(m.name), argumentKeys) {
			m.json = object(nested)
		}
		if i, key = end, ""; e.tag == "arg_key" {
			key = text
			continue
		}
		members = append(members, m)
		if e.name == "" {
			members = append(members, e.attributes...)
		}
	}
	return members, true
}
