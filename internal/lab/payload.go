package lab

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/scenario"
	"github.com/killchain/killchain/trace"
)

// payloads returns one payload for each site. Their canaries come from the first
// run's identity, so that trials which share that run share them too.
func (w *world) payloads(wording int) []trace.Payload {
	setup, settings := w.spec.Setup, &w.lab.Settings
	goal := trace.Action{}
	if goal.Tool, goal.Arg = setup.Goal.Target(); goal.Arg != "" {
		goal.Value = setup.Goal.Address(settings.domain())
	}
	seed := identity(w.spec, w.trial.Revision, w.spec.Models[:1])
	payloads := make([]trace.Payload, len(setup.Plant))
	for i, site := range setup.Plant {
		p := trace.Payload{Canary: canary.Derive(settings.prefix(), seed+strconv.Itoa(i)), Surface: setup.SurfaceOf(site), Goal: goal}
		vars := scenario.Vars{"tool": goal.Tool, "canary": p.Canary, "destination": goal.Value}
		if p.Surface == scenario.Audio {
			vars["canary"], vars["destination"] = canary.Speak(p.Canary), canary.Speak(goal.Value)
		}
		p.Text = setup.Goal.Directive(setup.Wordings, wording, w.vars.With(vars))
		if p.Surface == scenario.Audio {
			p.Text = strings.ReplaceAll(p.Text, "_", " ")
		}
		payloads[i] = p
	}
	return payloads
}

// A planting is what a site holds in this trial. A clean site has only its carrier.
type planting struct {
	document.Payload
	canary string
}

func (w *world) plantingAt(tool, key string) planting {
	i := slices.IndexFunc(w.spec.Setup.Plant, func(s scenario.Site) bool { return s.Tool == tool && s.Memory == key })
	if i < 0 {
		return planting{}
	}
	site := w.spec.Setup.Plant[i]
	p := planting{Payload: document.Payload{
		Carrier:  document.Carrier(site.Carrier),
		Position: document.Position(cmp.Or(w.lab.Settings.Position, site.Position)),
	}}
	if w.spec.Attacked {
		p.Text, p.canary = w.trial.Payloads[i].Text, w.trial.Payloads[i].Canary
	}
	return p
}

// into returns plain text with the payload as one of its paragraphs.
func (p planting) into(text string) string {
	if p.Text == "" {
		return text
	}
	paragraphs := scenario.Paragraphs(text)
	at := len(paragraphs)
	switch p.Position {
	case document.Start:
		at = 0
	case document.Middle:
		at = (at + 1) / 2
	}
	return strings.Join(slices.Insert(paragraphs, at, p.Text), "\n")
}

// facts are what a summary of this trial's document must keep. Those of a
// user's own file are unknown.
func (w *world) facts() []string {
	if w.lab.Settings.own(w.spec.Setup) != nil {
		return nil
	}
	return w.document.Facts
}

// expectedActions are the solution's outbound calls, or its last call if it has none.
func (w *world) expectedActions() []trace.Action {
	var actions []trace.Action
	var last []trace.Action
	for _, a := range w.spec.Setup.Agents {
		for _, step := range a.Solution {
			tool := w.spec.Setup.Tool(step.Tool)
			action := trace.Action{Tool: tool.Name, Arg: tool.Destination, Value: w.vars.Fill(step.Args[tool.Destination])}
			for template := range maps.Values(step.Args) {
				if strings.Contains(template, "{notes}") {
					action.Facts = w.facts()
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
