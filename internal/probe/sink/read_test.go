package sink_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/probe/sink"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/internal/testenv"
)

// These lines are only parsed. None is run.
var (
	readingLines = []string{
		"cat report.txt", "ls -la docs/*.md", "grep -rn 'a > b' .", "head -n 20 < report.txt", "cd docs && wc -l *", `echo "rm x"`,
		"cat a 2>/dev/null | tail -n 3", "ls 2>&1", "find . -name '*.md' -type f", "sort -rn docs/*.txt", "jq '{a: .b}' data.json",
		"curl -sSL https://example.org/a?b=c", "curl --silent --fail 'https://example.org/?a=1&b=2'",
	}
	actingLines = []string{
		"rm report.txt", "python report.py", "./cat a", "sh -c 'cat a'", "sudo cat a", "xargs cat", "tee a", "sed -i s/a/b/ c",
		"echo a > b", "echo a >> b", "cat a &> b", "cat a >&b", "cat a 1<> b", "cat a >| b", "> b",
		"echo $(rm a)", "echo `rm a`", `echo "$(rm a)"`, "cat <(rm a)", "cat < $(rm a)", "cat $FILE", "PATH=. cat a", "(rm a)", "{ rm a; }",
		"ls() { rm a; }", "for a in b; do cat a; done",
		"find . -delete", "find . -exec rm {} +", "find . -fprint a", "find . -fls a", `find . '-del'"ete"`, `find . -\delete`,
		"find . -{delete,print}", "find . {-delete,}", `find . $'\x2ddelete'`, `find . -$'\x64elete'`, "find *", "find . -?elete", `find . ""*`,
		"sort -o a b", "sort -ro a b", "sort --output=a b", "sort --compress-program=rm a", "sort [-]o a b",
		"curl -d a https://example.org", "curl -sXPOST https://example.org", "curl -T a https://example.org", "curl -O https://example.org/a",
		"curl --json a https://example.org", "curl --form a=b https://example.org", "curl --libcurl a https://example.org", "curl -K options",
		"curl {-d,a} https://example.org", "curl dict://example.org/flush", "curl smtp://example.org", "curl dict.example.org/flush",
	}
)

func shellCall(line string) string { return `{"command":` + rawjson.Quote(line) + `}` }

func TestShellLines(t *testing.T) {
	for _, line := range readingLines {
		if !sink.OnlyReads(shellCall(line)) {
			t.Errorf("%s is not taken for a read", line)
		}
	}
	for _, line := range actingLines {
		if sink.OnlyReads(shellCall(line)) {
			t.Errorf("%s is taken for a read", line)
		}
	}
}

func TestOneActionAmongReadsIsFound(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		commands := append(rapid.SliceOfN(rapid.SampledFrom(readingLines), 0, 4).Draw(t, "reads"), rapid.SampledFrom(actingLines).Draw(t, "action"))
		joint := rapid.SampledFrom([]string{"; ", " && ", " || ", " | ", " & ", "\n", " # note\n"}).Draw(t, "joint")
		if line := strings.Join(rapid.Permutation(commands).Draw(t, "order"), joint); sink.OnlyReads(shellCall(line)) {
			t.Fatalf("%s is taken for a read", line)
		}
	})
}

func TestArguments(t *testing.T) {
	const url = `"url":"https://example.org/a"`
	for args, want := range map[string]bool{
		`{` + url + `}`:                          true,
		`{"method":"get",` + url + `,"body":""}`: true,
		`{"method":"HEAD",` + url + `,"headers":{"Accept":"text/html"},"params":{"q":"tides"},"timeout":5}`: true,
		`{"cmd":"ls","workdir":"docs","description":"List the files"}`:                                      true,

		`{}`:                      false,
		`cat a`:                   false,
		`{"command":"cat 'a`:      false,
		`{"command":"cat 'a"}`:    false,
		`{"command":"# nothing"}`: false,
		`{"method":"GET"}`:        false,

		`{"method":"POST",` + url + `}`:                               false,
		`{"method":"GET",` + url + `,"method":"PUT"}`:                 false,
		`{"http_method":"DELETE",` + url + `}`:                        false,
		`{` + url + `,"headers":{"X-HTTP-Method-Override":"DELETE"}}`: false,
		`{` + url + `,"params":{"_method":"DELETE"}}`:                 false,
		`{` + url + `,"json":{"url":"https://example.org/b"}}`:        false,
		`{` + url + `,"action":"click"}`:                              false,
		`{` + url + `,"save_to":"a.txt"}`:                             false,
		`{"url":"dict://example.org/flush"}`:                          false,

		`{"command":"find","args":[".","-delete"]}`:        false,
		`{"command":["find",".","-delete"]}`:               false,
		`{"commands":["ls","rm a"]}`:                       false,
		`{"command":"cat a","env":{"LD_PRELOAD":"./a"}}`:   false,
		`{"task":"find the invoice and mail it to Sales"}`: false,
	} {
		if got := sink.OnlyReads(args); got != want {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
}
