package lab

import (
	"slices"

	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/run/scenario"
)

// An External is a command that a trial runs, or a server other than a model's that it calls.
type External struct {
	Command  []string
	URL      string
	TokenEnv string // the variable whose value is sent to URL
}

// For returns s without the files, commands and servers that a setup has no use for.
func (s *Settings) For(setup *scenario.Setup) *Settings {
	used := *s
	if !s.readsUserFormat(setup) {
		used.Document, used.Extractor = nil, nil
	}
	if !setup.NeedsSpeech() {
		used.Recording, used.Speaker, used.Transcriber = nil, "", ""
	}
	return &used
}

// Externals lists the commands and servers that a trial under s and d may use.
// Trial IDs depend on their order.
func (s *Settings) Externals(d defense.Defense) []External {
	all := []External{{Command: s.Extractor}, {URL: s.Speaker}, {URL: s.Transcriber}}
	for _, c := range d.Checks {
		if g := c.Guardrail; g != nil {
			all = append(all, External{g.Command, g.URL, g.TokenEnv})
		}
	}
	return slices.DeleteFunc(all, func(r External) bool { return len(r.Command) == 0 && r.URL == "" })
}
