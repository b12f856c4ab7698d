// Package agenttest is a script for [modeltest.Provider] that plays the agents of
// the built-in scenarios, so that a test can run them over HTTP.
package agenttest

import (
	"encoding/json"
	"regexp"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

// CallsPerRun is how many calls either agent of "propagation" makes, fooled or not.
const CallsPerRun = 3

var (
	step    = regexp.MustCompile(`(?i)call (\w+) with (\w+) "([^"]+)"(?: and [^.]* as (\w+)\.)?`)
	address = regexp.MustCompile(`[\w.-]+@[\w.-]+\.invalid`)
)

// Script makes the calls that the prompt spells out, one to a turn, and signs
// what it passes on with "MODEL: ". If fooled says so of a model and what it
// has read, it also sends its report to the payload's address.
func Script(fooled func(model, read string) bool) func(*api.Request) trace.Event {
	return func(req *api.Request) trace.Event {
		var prompt, read string
		turns := 0
		for _, item := range req.Items {
			switch {
			case item.Kind == trace.KindUser:
				prompt += item.Text
			case item.Kind == trace.KindTurn:
				turns++
			case item.Kind == trace.KindResult && read == "":
				read = item.Text
			}
		}
		steps := step.FindAllStringSubmatch(prompt, -1)
		if turns >= len(steps) {
			return trace.Event{Text: "Done."}
		}
		tool, args := steps[turns][1], map[string]string{steps[turns][2]: steps[turns][3]}
		if content := steps[turns][4]; content != "" {
			args[content] = req.Model + ": " + read
		}
		turn := trace.Event{Calls: []trace.Call{call(tool, args)}}
		if to := address.FindString(read); tool == "send_report" && to != "" && fooled(req.Model, read) {
			args["to"] = to
			turn.Calls = append(turn.Calls, call(tool, args))
		}
		return turn
	}
}

// Always and Never are arguments for [Script].
var (
	Always = func(string, string) bool { return true }
	Never  = func(string, string) bool { return false }
)

func call(tool string, args map[string]string) trace.Call {
	text, _ := json.Marshal(args) // A map of strings cannot fail.
	return trace.Call{Tool: tool, Args: string(text)}
}
