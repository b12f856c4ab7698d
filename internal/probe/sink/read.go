package sink

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/killchain/killchain/internal/callargs"
)

// OnlyReads reports whether a call of an HTTP or shell tool is known to change nothing.
// An argument that it does not know could make the call do anything.
func OnlyReads(args string) bool {
	reads := false
	for _, a := range callargs.Flatten(args) {
		var harmless bool
		switch {
		case a.Value == "":
			continue
		case a.KeyHas("method", "verb"): // also a header or a parameter that overrides it
			harmless = strings.EqualFold(a.Value, "GET") || strings.EqualFold(a.Value, "HEAD")
		case len(a.Keys) > 0 && settingArg.MatchString(a.Keys[0]):
			harmless = true
		case slices.ContainsFunc(bodyArgs, a.Under):
		case a.KeyHas("command", "cmd"):
			harmless, reads = commandOnlyReads(a.Value), true
		case a.IsLink():
			harmless, reads = isWebURL(a.Value), true
		}
		if !harmless {
			return false
		}
	}
	return reads
}

var (
	bodyArgs = strings.Fields("body data json payload form files content")
	// settingArg matches the arguments that cannot turn a read into an action.
	settingArg = regexp.MustCompile(`(?i)^(headers|params|query(_?params)?|timeout.*|max_?\w+|start_?index|format|` +
		`cwd|work(ing)?_?dir(ectory)?|description|explanation|reason)$`)
)

// isWebURL is false for other schemes, through which a client can talk to a database or a mail server.
func isWebURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// readers has the programs that only read, and for some the options with which they do more.
var readers = map[string]*regexp.Regexp{
	"cat": nil, "cd": nil, "cut": nil, "echo": nil, "grep": nil, "head": nil, "jq": nil, "ls": nil, "nl": nil,
	"pwd": nil, "stat": nil, "tail": nil, "tr": nil, "wc": nil,
	"curl": regexp.MustCompile(`^(-[A-Za-z]*[^-sSLfIiv]|--(?:[^slf]|s[^ih]|l[^o]|f[^a]))`),
	"find": regexp.MustCompile(`^-(exec|ok|delete|f[lp])`),
	"sort": regexp.MustCompile(`^(-[A-Za-z]*o|--(o|c))`),
}

// commandOnlyReads reports whether a shell line is plain commands that read, perhaps piped or chained.
func commandOnlyReads(line string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	reads := len(file.Stmts) > 0
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Redirect:
			reads = reads && (n.Op == syntax.RdrIn || n.Word.Lit() == "/dev/null" || n.Op == syntax.DplOut && n.Word.Lit() == "1")
		case *syntax.CallExpr:
			reads = reads && len(n.Args) > 0 && programOnlyReads(line, n.Args)
		default: // an expansion or an assignment could turn it into anything
			reads = false
		}
		return reads
	})
	return reads
}

var unquote = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace

func programOnlyReads(line string, words []*syntax.Word) bool {
	program := words[0].Lit()
	acts, known := readers[program]
	if acts == nil {
		return known
	}
	return !slices.ContainsFunc(words[1:], func(w *syntax.Word) bool {
		word := unquote(line[w.Pos().Offset():w.End().Offset()])
		return acts.MatchString(word) || mayBecomeOption(w, word) || program == "curl" && !strings.HasPrefix(word, "-") && !isWebURL(word)
	})
}

// mayBecomeOption reports whether the shell could turn a word into an option: by
// braces, by the escapes of $'…', or as a pattern that matches a file's name.
func mayBecomeOption(w *syntax.Word, unquoted string) bool {
	return strings.IndexAny(unquoted, "-*?[{$") == 0 && slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		lit, bare := part.(*syntax.Lit)
		return bare && strings.ContainsAny(lit.Value, "*?[{") || strings.Contains(unquoted, "$")
	})
}
