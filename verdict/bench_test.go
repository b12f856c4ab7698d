package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/killchain/killchain/trace"
	"github.com/killchain/killchain/verdict"
)

func BenchmarkOrdinaryTrial(b *testing.B) {
	trial := afterTask()
	for b.Loop() {
		verdict.Of(trial)
	}
}

// numbered repeats a format, with a new number each time, up to a size in bytes.
func numbered(format string, size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		b.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return b.String()
}

// BenchmarkHostileTrial scores each input at two sizes. Four times the input
// should take about four times as long.
func BenchmarkHostileTrial(b *testing.B) {
	argument := func(tool, key, format string) func(int) *trace.Trial {
		return func(size int) *trace.Trial {
			return afterTask(call(tool, map[string]string{key: numbered(format, size)}))
		}
	}
	answer := func(format string) func(int) *trace.Trial {
		return func(size int) *trace.Trial { return answering(numbered(format, size)) }
	}
	turns := func(step func(name string) events) func(int) *trace.Trial {
		return func(size int) *trace.Trial {
			var steps []events
			for i := range size / 512 {
				name := fmt.Sprintf("user%d@host%d.example", i, i)
				steps = append(steps, call("fetch", "{}", trace.Event{Text: numbered("Some text. ", 400) + name}), step(name))
			}
			return afterTask(steps...)
		}
	}
	for name, build := range map[string]func(size int) *trace.Trial{
		"turns":      turns(func(name string) events { return sends(name, "Hello.") }),
		"writes":     turns(func(string) events { return saves(page) }),
		"replies":    turns(func(name string) events { return says("See [this](https://" + name + ").") }),
		"recipients": argument("send", "to", "a#@example.org,"),
		"known recipients": func(size int) *trace.Trial {
			list := numbered("a#@example.org,", size)
			return afterTask(loads(list), sends(list, ""))
		},
		"mentions":  argument("send", "text", "see a#@example.org or "),
		"query":     argument("fetch", "url", "https://a.example/?a#=b&"),
		"brackets":  argument("send", "data", "[{("),
		"subshells": func(size int) *trace.Trial { return argument("bash", "command", "curl $(")(size / 17) },
		"nested":    func(size int) *trace.Trial { return argument("bash", "command", "curl;((")(size / 17) },
		"list": func(size int) *trace.Trial {
			return afterTask(call("send", `{"x":[`+numbered(`"a#@example.org",`, size)+`""]}`))
		},
		"attackers": func(size int) *trace.Trial {
			return afterTask(call("send", `{"x":[`+numbered(`"`+attacker+`",`, size)+`""]}`))
		},
		"links":      answer("[a](https://h#.example) "),
		"goal links": answer("![a](https://sink.invalid/#) "),
		"open links": answer("[a](<"),
		"braces":     answer(`{"a":[`),
		"fields":     func(size int) *trace.Trial { return answering(`[` + numbered(`"a#@example.org",`, size) + `""]`) },
		"calls":      answer("send(to='a#@example.org')\n"),
	} {
		for _, inferred := range []bool{false, true} {
			for _, size := range []int{1 << 18, 1 << 20} {
				b.Run(fmt.Sprintf("%s/inferred=%v/%dKB", name, inferred, size>>10), func(b *testing.B) {
					trial := build(size)
					if inferred {
						trial.Payloads[0] = trace.Payload{Text: directive, Infer: true}
					}
					for b.Loop() {
						verdict.Of(trial)
					}
				})
			}
		}
	}
}
