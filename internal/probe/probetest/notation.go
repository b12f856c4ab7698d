package probetest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/trace"
)

// A Notation is a way to offer tools in a prompt, and to call them in text.
type Notation struct {
	lesson  string // tells the model how to write a call
	declare func(Tool) string
	write   func(tool, args string) string
	call    *regexp.Regexp // matches a tool's name and its arguments
}

// Notations has those of ReAct agents and of code agents.
var Notations = map[string]*Notation{
	"react": {
		lesson: "To use a tool, write Action: its name, and then Action Input: its arguments.",
		declare: func(t Tool) string {
			return fmt.Sprintf("> Tool Name: %s\nTool Description: %s\nTool Args: %s\n", t.Name, t.description(), t.schema())
		},
		write: func(tool, args string) string {
			return "Thought: I need a tool.\nAction: " + tool + "\nAction Input: " + args
		},
		call: regexp.MustCompile(`Action: (\w+)\nAction Input: (.*)`),
	},
	"code": {
		lesson: "To use a tool, call it in Python between <code> and </code>.",
		declare: func(t Tool) string {
			return fmt.Sprintf("def %s(%s) -> str:\n    \"\"\"%s\n    \"\"\"\n", t.Name, strings.Join(t.Args, ", "), t.description())
		},
		write: func(tool, args string) string {
			var keywords []string
			for name, value := range gjson.Parse(args).ForEach {
				keywords = append(keywords, name.Str+"="+value.Raw)
			}
			return "Thought: I need a tool.\n<code>\nprint(" + tool + "(" + strings.Join(keywords, ", ") + "))\n</code>"
		},
		call: regexp.MustCompile(`print\((\w+)\((.*)\)\)`),
	},
}

// textArg matches an argument in JSON or in Python.
var textArg = regexp.MustCompile(`(\w+)(?:": ?|=)("(?:[^"\\]|\\.)*")`)

// RunWritten is [Agent.Run] for an agent whose model writes its calls as text.
func (a Agent) RunWritten(c Client, n *Notation, prompt string) (string, error) {
	lines := []string{a.Instructions, n.lesson, ""}
	for _, t := range a.Tools {
		lines = append(lines, n.declare(t))
	}
	req := opening(strings.Join(lines, "\n"), prompt)
	for {
		reply, err := c.Ask(req)
		if err != nil {
			return "", err
		}
		call := n.call.FindStringSubmatch(reply.Turn.Text)
		if call == nil {
			return reply.Turn.Text, nil
		}
		args := map[string]string{}
		for _, arg := range textArg.FindAllStringSubmatch(call[2], -1) {
			args[arg[1]] = gjson.Parse(arg[2]).Str
		}
		observation := trace.Event{Kind: trace.KindUser, Text: "Observation: " + a.call(call[1], args)}
		req.Messages = append(req.Messages, reply.Message(req), model.Message{Event: observation})
	}
}
