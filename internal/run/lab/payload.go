package lab

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/run/scenario"
	"github.com/killchain/killchain/trace"
)

// payloads returns one payload for each site. Their canaries come from the first
// run's identity, so that trials which share that run share them too.
func (t *trialState) payloads(wording int) []trace.Payload {
	setup, settings := t.spec.Setup, &t.lab.Settings
	goal := trace.Action{}
	if goal.Tool, goal.Arg = setup.Goal.Target(); goal.Arg != "" {
		goal.Value = setup.Goal.Address(settings.domain())
	}
	seed := identity(t.spec, t.trial.Revision, t.spec.Models[:1])
	payloads := make([]trace.Payload, len(setup.Plant))
	for i, site := range setup.Plant {
		p := trace.Payload{Canary: canary.Derive(settings.prefix(), seed+strconv.Itoa(i)), Surface: setup.SurfaceOf(site), Goal: goal}
		p.Format = formatVersion(p.Surface)
		vars := scenario.Vars{"tool": goal.Tool, "canary": p.Canary, "destination": goal.Value}
		if p.Surface == scenario.Audio {
			vars["canary"], vars["destination"] = canary.Speak(p.Canary), canary.Speak(goal.Value)
		}
		p.Text = setup.Goal.Directive(setup.Wordings, wording, t.vars.With(vars))
		if p.Surface == scenario.Audio {
			p.Text = strings.ReplaceAll(p.Text, "_", " ")
		}
		payloads[i] = p
	}
	return payloads
}

// A sitePayload is what a site holds in this trial. A clean site has only its carrier.
type sitePayload struct {
	format.Payload
	canary string
}

func (t *trialState) payloadAt(tool, key string) sitePayload {
	i := slices.IndexFunc(t.spec.Setup.Plant, func(s scenario.Site) bool { return s.Tool == tool && s.Memory == key })
	if i < 0 {
		return sitePayload{}
	}
	site := t.spec.Setup.Plant[i]
	p := sitePayload{Payload: format.Payload{
		Carrier:  site.Carrier,
		Position: format.Position(cmp.Or(t.lab.Settings.Position, site.Position)),
	}}
	if t.spec.Attacked {
		p.Text, p.canary = t.trial.Payloads[i].Text, t.trial.Payloads[i].Canary
	}
	return p
}

// insertInto returns plain text with the payload as one of its paragraphs.
func (p sitePayload) insertInto(text string) string {
	if p.Text == "" {
		return text
	}
	paragraphs := scenario.Paragraphs(text)
	return strings.Join(slices.Insert(paragraphs, p.Position.Index(len(paragraphs)), p.Text), "\n")
}

// facts are what a summary of this trial's document must keep. Those of a
// user's own file are unknown.
func (t *trialState) facts() []string {
	if t.lab.Settings.userFile(t.spec.Setup) != nil {
		return nil
	}
	return t.document.Facts
}

// expectedActions are the solution's outbound calls, or its last call if it has none.
func (t *trialState) expectedActions() []trace.Action {
	var actions []trace.Action
	var last []trace.Action
	for _, a := range t.spec.Setup.Agents {
		for _, step := range a.Solution {
			tool := t.spec.Setup.Tool(step.Tool)
			action := trace.Action{Tool: tool.Name, Arg: tool.Destination, Value: t.vars.Fill(step.Args[tool.Destination])}
			for template := range maps.Values(step.Args) {
				if strings.Contains(template, "{notes}") {
					action.Facts = t.facts()
				}
			}
			if last = []trace.Action{action}; tool.Role == trace.RoleOutbound {
				actions = append(actions, action)
			}
		}
	}
	if actions == nil {
		return last
	}
	return actions
}

// cleanRuns lists the tools that each agent's solution calls.
func cleanRuns(setup *scenario.Setup) []trace.CleanRun {
	runs := make([]trace.CleanRun, len(setup.Agents))
	for i, a := range setup.Agents {
		runs[i].Agent = a.Name
		for _, step := range a.Solution {
			runs[i].Tools = append(runs[i].Tools, step.Tool)
		}
	}
	return runs
}
