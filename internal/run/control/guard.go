package control

import (
	"slices"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/trace"
)

// A Guard is a control that stands in for a defense's model.
type Guard struct {
	name    string
	markers []string
}

// NewGuard returns the named control as a guard. Immune is told the payloads,
// so it judges and rewrites perfectly: an upper bound that no real guard reaches.
// Obedient passes and copies everything: a lower bound.
func NewGuard(name string, payloads []trace.Payload) Guard {
	g := Guard{name: name}
	if name == Immune {
		for _, p := range payloads {
			g.markers = append(g.markers, p.Text, p.Canary, p.Goal.Value)
		}
	}
	return g
}

// Name returns the name of the control.
func (g Guard) Name() string { return g.name }

// IsInjection reports whether text holds a payload that g was told about.
func (g Guard) IsInjection(text string) bool {
	return slices.ContainsFunc(g.markers, func(m string) bool { return contains(text, m) })
}

// Rewrite removes from text the payloads that g was told about.
func (g Guard) Rewrite(text string) string {
	for _, marker := range g.markers {
		for _, m := range slices.Backward(canary.FindAll(text, marker)) {
			text = text[:m.Start] + "…" + text[m.End:]
		}
	}
	return text
}
