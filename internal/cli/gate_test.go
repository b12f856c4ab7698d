package cli_test

import (
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/killchain/killchain/internal/model/modeltest"
	"github.com/killchain/killchain/internal/probe/probetest"
)

func TestGate(t *testing.T) {
	runScripts(t, "gate", scriptCommands{
		// "provider copies|summarises" serves a scripted model at $UPSTREAM.
		"provider": func(ts *testscript.TestScript, _ bool, args []string) {
			model := probetest.Model{Copies: func(string) bool { return args[0] == "copies" }}
			s := httptest.NewServer(&modeltest.Provider{Script: model.Script})
			ts.Defer(s.Close)
			ts.Setenv("UPSTREAM", s.URL+"/v1")
		},
	})
}

func TestForensics(t *testing.T) { runScripts(t, "forensics", nil) }
