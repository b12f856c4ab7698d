package forensics

import "github.com/killchain/killchain/trace"

// Fixtures for the tests of printed output. Those are external, because the printers import this package.
var RelayTrial, StudyOf, AnalyzeTrial = relay, studyOf, analyze

const Page, Sink = page, sink

// TrialWith returns a trial of two agents that has the given text in every place.
func TrialWith(text, args, tool string) *trace.Trial {
	step := call(tool, text)
	step[0].Calls[0].Args = args
	return trialOf(run(tool, text, text, call("fetch", text), step), run("b", text, "", call("load", text), step))
}
