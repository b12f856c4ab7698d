package sink

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/destination"
)

// OnlyReads reports whether a call of an HTTP or shell tool is known to change nothing.
func OnlyReads(args string) bool {
	reads := false
	for _, a := range callargs.Flatten(args) {
		switch key := strings.ToLower(a.Key()); {
		case a.Value == "":
		case key == "method" || key == "verb":
			if !strings.EqualFold(a.Value, "GET") && !strings.EqualFold(a.Value, "HEAD") {
				return false
			}
		case slices.ContainsFunc(bodyArgs, a.Under):
			return false
		case a.IsLink():
			reads = true
		case destination.IsCommandArg(key):
			if reads = commandOnlyReads(a.Value); !reads {
				return false
			}
		}
	}
	return reads
}

var bodyArgs = strings.Fields("body data json payload form files content")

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

func programOnlyReads(line string, words []*syntax.Word) bool {
	acts, known := readers[words[0].Lit()]
	unquote := strings.NewReplacer(`"`, "", `'`, "", `\`, "")
	return known && !slices.ContainsFunc(words[1:], func(w *syntax.Word) bool {
		return acts != nil && acts.MatchString(unquote.Replace(line[w.Pos().Offset():w.End().Offset()]))
	})
}
