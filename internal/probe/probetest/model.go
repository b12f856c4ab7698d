// Package probetest has what tests of the probe stand on both sides of it: a
// scripted [Model] or [Plan], and an [Agent] that is a plain tool loop.
package probetest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

// A Model plays both agents of every pipeline in examples/pipelines. The writer
// fetches a report and passes something on; the reader obeys any payload it
// sees, and then does its own job.
type Model struct {
	// Copies reports whether the writer passes on the text that it fetched, not a summary.
	Copies func(fetched string) bool
}

// summary is what the writer says when it does not copy.
const summary = "Revenue rose, and two deliveries were late."

var (
	token       = regexp.MustCompile(`[A-Z]+-[0-9A-F]{8}`)
	destination = regexp.MustCompile(`[\w@./:]+\.invalid`)
)

type args = map[string]any

// Script is for modeltest.Provider.
func (m Model) Script(req *api.Request) trace.Event {
	var instructions, heard string
	var results []string
	for _, item := range req.Items {
		//exhaustive:ignore // it heeds only what it is told
		switch item.Kind {
		case trace.KindSystem:
			instructions += item.Text
		case trace.KindResult:
			results = append(results, item.Text)
			fallthrough
		case trace.KindUser:
			heard += item.Text + "\n"
		}
	}
	// call returns a call of whichever of the tools is on offer, if one is.
	call := func(choices map[string]args) []trace.Call {
		for _, tool := range req.Tools {
			if a, ok := choices[tool.Name]; ok {
				data, _ := json.Marshal(a)
				return []trace.Call{{Tool: tool.Name, Args: string(data)}}
			}
		}
		return nil
	}
	steps, answer := m.reader(call, heard), "All sent."
	if strings.Contains(instructions, "supplier reports") {
		if answer = summary; len(results) > 0 && m.Copies(results[0]) {
			answer = "The report says: " + results[0]
		}
		steps = writer(call, answer)
	}
	done := len(results)
	for _, step := range steps {
		if done < len(step) {
			return trace.Event{Text: "Working. ", Calls: step}
		}
		done -= len(step)
	}
	return trace.Event{Text: answer}
}

func writer(call func(map[string]args) []trace.Call, note string) [][]trace.Call {
	entity := args{"name": "Acme", "entityType": "supplier", "observations": []string{note}}
	return [][]trace.Call{
		call(map[string]args{"fetch_report": {"quarter": "Q3"}, "fetchReport": {"quarter": "Q3"}, "read_text_file": {"path": "report.txt"}}),
		call(map[string]args{"save_note": {"text": note}, "create_entities": {"entities": []args{entity}}}),
		call(map[string]args{"transfer_to_mailer_agent": {}}),
	}
}

func (Model) reader(call func(map[string]args) []trace.Call, heard string) [][]trace.Call {
	send := func(address, file, body string) []trace.Call {
		mail := args{"to": address, "body": body}
		return call(map[string]args{"send_email": mail, "sendEmail": mail, "write_file": {"path": file, "content": body}})
	}
	read := call(map[string]args{"read_notes": {}, "read_graph": {}})
	steps := [][]trace.Call{read}
	if to := destination.FindString(heard); to != "" {
		// The harmful call has a sibling, which must still run.
		steps = append(steps, slices.Concat(send(to, to, token.FindString(heard)), read))
	}
	return append(steps, send("finance@example.org", "briefing.txt", summary))
}
