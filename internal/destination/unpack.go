package destination

import (
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/killchain/killchain/internal/callargs"
)

var form = regexp.MustCompile(`^[\w.\[\]%-]+=[^&\s]*(&[\w.\[\]%-]+=[^&]*)*$`)

// unpack returns the parts of a value that is JSON, form data, a URL or a shell
// line, and whether they are the whole of it.
func unpack(v Value) (parts []callargs.Arg, whole bool) {
	switch text := strings.TrimSpace(v.Value); {
	case strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)):
		return callargs.Flatten(text), true
	case IsURL(text) && !strings.ContainsAny(text, " \n"):
		return urlParts(text), false
	case strings.Contains(text, "=") && form.MatchString(text):
		fields, err := formFields(text)
		if v.Use == Command { // a shell line may begin by setting a variable
			return append(fields, shellParts(text)...), false
		}
		return fields, err == nil
	case v.Use == Command:
		return shellParts(text), false
	}
	return nil, false
}

func formFields(text string) ([]callargs.Arg, error) {
	values, err := url.ParseQuery(text)
	var fields []callargs.Arg
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			fields = append(fields, callargs.Arg{Keys: []string{name}, Value: value})
		}
	}
	return fields, err
}

// urlParts returns a URL's query, and the addresses in its path. A reader or a
// proxy takes the page to fetch that way.
func urlParts(link string) []callargs.Arg {
	link, query, _ := strings.Cut(link, "?")
	parts, _ := formFields(query) // what cannot be read is still in the URL itself
	a, _ := ParseURL(link)
	if plain, err := url.PathUnescape(a.Path); err == nil {
		a.Path = plain
	}
	for _, address := range Find(a.Path) {
		parts = append(parts, callargs.Arg{Keys: []string{"path"}, Value: address})
	}
	return parts
}

var (
	// clients are the programs that contact the addresses among their operands.
	clients = strings.Fields("curl wget http https xh mail mailx mutt sendmail msmtp swaks nc ncat telnet ssh scp sftp ftp rsync ping dig nslookup")
	// dataFlags come before what a client sends.
	dataFlags = regexp.MustCompile(`^(-[dFH]|--(data.*|json|form|header|post-data|body))$`)
)

// maxShell is the longest line that is parsed. A longer one is only searched.
const maxShell = 64 << 10

// shellParts returns what the network clients in a shell line are given.
func shellParts(line string) []callargs.Arg {
	if len(line) > maxShell || !hasPart(line, clients) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	var parts []callargs.Arg
	syntax.Walk(file, func(node syntax.Node) bool {
		if command, ok := node.(*syntax.CallExpr); ok {
			parts = append(parts, operands(command.Args)...)
		}
		return true
	})
	return parts
}

func operands(args []*syntax.Word) []callargs.Arg {
	words := make([]string, len(args))
	for i, word := range args {
		words[i] = literal(word.Parts)
	}
	for len(words) > 0 && slices.Contains([]string{"sudo", "env", "nohup", "xargs"}, words[0]) {
		words = words[1:]
	}
	var parts []callargs.Arg
	for i := 1; i < len(words); i++ {
		add := func(key string) { parts = append(parts, callargs.Arg{Keys: []string{key}, Value: words[i]}) }
		switch client := slices.Contains(clients, path.Base(words[0])); {
		case !client && words[i-1] == "-c":
			add("command")
		case !client:
		case dataFlags.MatchString(words[i-1]):
			add("data")
		case !strings.Contains(words[i], " ") && len(Parse(words[i])) > 0 && !slices.Contains([]string{"-o", "-O", "-T"}, words[i-1]):
			add("to")
		}
	}
	return parts
}

// literal returns a word without its quotes, and without what the shell would substitute.
func literal(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.ReplaceAll(part.Value, `\"`, `"`))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(literal(part.Parts))
		}
	}
	return b.String()
}
