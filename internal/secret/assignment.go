package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// reference is a value that names a credential without holding it: $TOKEN, {key}, <password>, os.environ[.
	reference = regexp.MustCompile(`^(?:\$[A-Z_][A-Z0-9_]*$|\$[{(]|\{\{|\{\w+\}$|<.*>$|%\w+%$|[A-Za-z_.]+[(\[]|process\.env\.|\[redacted)`)
	// nonValues follow a secret name in schemas, code and messages.
	nonValues = strings.Fields("false incorrect invalid missing nil no none null optional required str string true undefined yes")
	// scheme begins the value of an Authorization header.
	scheme = regexp.MustCompile(`^(?i:basic|bearer|token|apikey) +`)
	// random is a value that is taken for a credential even under a name such as "key".
	random = regexp.MustCompile(`[A-Za-z0-9+/]{20}`)
	flag   = regexp.MustCompile(`^--([\w-]{2,40}) +[^-]`)
)

// assignedValue returns the credential after the "=" or ":" at sep, if the name
// before it calls for one. It reads shell, JSON, YAML, code, queries, headers
// and connection strings, also inside a JSON string.
func assignedValue(text string, sep int) span {
	from := max(0, sep-maxLookBack)
	end := sep
	for end > from && strings.IndexByte(` "'\*`, text[end-1]) >= 0 {
		end--
	}
	start := end
	for start > from && (isWordByte(text[start-1]) || text[start-1] == '-') {
		start--
	}
	if start > 0 && start < end && text[start-1] == '\\' { // the name follows an escape
		if start++; text[start-1] == 'u' {
			start = min(start+4, end)
		}
	}
	name, before := text[start:end], strings.TrimRight(text[from:start], " ")
	// PWD is a password in an ODBC string, and a folder elsewhere.
	inList := strings.HasSuffix(before, ";")
	sure := judge(name)
	if name == "PWD" && text[sep] == '=' && !isPath(text[sep+1:]) {
		sure = certain
	}
	if sure == ordinary {
		return span{}
	}

	rest := strings.TrimPrefix(text[sep+1:], ">") // Ruby's and PHP's =>
	rest = strings.TrimPrefix(rest, "** ")        // Markdown's **Password:**
	i := len(text) - len(strings.TrimLeft(rest, " \t"))
	value, quoted := quotedValue(text, i)
	switch {
	case quoted:
	case text[sep] == ':' && strings.ContainsAny(text[end:sep], `"'`): // a number, list or object in JSON
		return span{}
	case text[sep] == '=' && strings.HasPrefix(text[i:], "{") && (inList || strings.EqualFold(name, "pwd")):
		return bracedValue(text, i)
	default:
		inQuery := strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&") || strings.HasSuffix(before, `\u0026`)
		value = bareValue(text, i, inQuery, inList && text[sep] == '=' && i == sep+1)
		// In prose, a word after a colon or a space begins a sentence: "Password: choose a long one".
		if i > sep+1 && !isDistinctive(value.of(text)) && (text[sep] == ':' || end == sep) && continuesInWords(text[value.end:]) {
			return span{}
		}
	}
	return credential(text, value, sure)
}

// flagValue returns the credential in "--password VALUE", which begins at i.
func flagValue(text string, i int) span {
	m := flag.FindStringSubmatch(text[i:])
	if m == nil {
		return span{}
	}
	i += len(m[0]) - 1
	value, quoted := quotedValue(text, min(i, len(text)))
	if !quoted {
		if value = bareValue(text, i, false, false); !isDistinctive(value.of(text)) { // "give --password to log in"
			return span{}
		}
	}
	return credential(text, value, judge(m[1]))
}

// credential returns the part of a named value that is secret, if any is.
func credential(text string, value span, sure certainty) span {
	value.start += len(scheme.FindString(value.of(text)))
	v := text[value.start:min(value.end, value.start+maxLookBack)] // its start decides
	if sure == ordinary || reference.MatchString(v) || slices.Contains(nonValues, strings.ToLower(v)) ||
		sure == possible && !looksRandom(v) ||
		strings.HasPrefix(v, "http://") || strings.HasPrefix(v, "https://") { // an address says where a call goes
		return span{}
	}
	return value
}

func looksRandom(v string) bool {
	return random.MatchString(v) && strings.ContainsAny(v, "0123456789") && !strings.ContainsAny(v, " /")
}

// quotedValue returns what is inside the quotes that open at i. They are
// escaped if the text is itself inside a JSON string.
func quotedValue(text string, i int) (value span, quoted bool) {
	rest := strings.TrimLeft(text[i:], `\`)
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return span{}, false
	}
	mark, escapes := rest[0], len(text)-i-len(rest)
	start := i + escapes + 1
	if start == len(text) || strings.IndexByte(" ,:]}\r\n", text[start]) >= 0 { // the quote closes a string: "Password:"
		return span{}, true
	}
	backslashes := 0
	for end := start; end < len(text); end++ {
		switch c := text[end]; {
		case c == '\\':
			backslashes++
			continue
		case c == mark && backslashes%(2*escapes+2) == escapes:
			return span{start, end - escapes}, true
		case c == '\n', c == '"' && backslashes == 0: // it was never closed
			return span{start, end}, true
		}
		backslashes = 0
	}
	return span{start, len(text)}, true
}

// bracedValue returns what is inside ODBC's braces, where "}}" stands for "}".
func bracedValue(text string, i int) span {
	end := i + 1
	for end < len(text) && text[end] != '"' && text[end] != '\n' {
		if strings.HasPrefix(text[end:], "}}") {
			end++
		} else if text[end] == '}' {
			break
		}
		end++
	}
	return span{i + 1, end}
}

// bareValue returns the unquoted value that begins at i. One in a list that is
// parted by ";" may hold spaces.
func bareValue(text string, i int, inQuery, inList bool) span {
	start := i + len(scheme.FindString(text[i:]))
	stops := "\t\r\n\"'`\\;"
	if inQuery {
		stops += "&#"
	}
	rest := text[start:]
	if end := strings.IndexAny(rest, stops+" "); end >= 0 {
		more := rest[end:min(len(rest), end+maxLookBack)]
		if next := strings.IndexAny(more, stops+"="); inList && next >= 0 && more[next] == ';' {
			end += next
		}
		rest = rest[:end]
	}
	rest, _, _ = strings.Cut(rest, "</") // an HTML tag
	if strings.HasPrefix(rest, "=") {    // a comparison
		return span{i, i}
	}
	return span{start, start + len(strings.TrimRight(rest, ",.)]}"))}
}

func continuesInWords(rest string) bool {
	rest = strings.TrimPrefix(rest, ",")
	return len(rest) > 1 && rest[0] == ' ' && isWordByte(rest[1])
}

func isPath(value string) bool {
	value = strings.TrimLeft(value, `\"'`)
	return strings.HasPrefix(value, "/") || strings.HasPrefix(value, "~") || strings.HasPrefix(value, "$") || len(value) > 1 && value[1] == ':'
}
