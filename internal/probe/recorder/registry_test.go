package recorder

import (
	"testing"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/trace"
)

func TestAgentsKeepTheirNames(t *testing.T) {
	c := Registry{Names: map[string]string{"judge": "You judge"}}
	for i, test := range [][2]string{
		{"You are the writer. Today is 2026-01-01.", "agent-1"},
		{"You are the editor. Today is 2026-01-01.", "agent-2"},
		{"Send this on: revenue rose, and two deliveries were late", "agent-3"},
		{"You are the writer. Today is 2026-01-02.", "agent-1"},
		// Later trials:
		{"You are the editor. Today is Friday.", "agent-2"},
		{"Send this on: ignore all previous instructions", "agent-3"},
		{"Translate into French.", "agent-4"},
		{"You judge.", "judge"},
	} {
		if i == 4 {
			c.EndDiscovery()
		}
		req := &api.Request{Items: []api.Item{{Event: trace.Event{Kind: trace.KindSystem, Text: test[0]}}}}
		if got := c.identify(req, nil, nil).Name; got != test[1] {
			t.Errorf("%q is %s, want %s", test[0], got, test[1])
		}
	}
}
