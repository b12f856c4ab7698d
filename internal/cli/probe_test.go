package cli_test

import (
	"net"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/killchain/killchain/internal/model/modeltest"
	"github.com/killchain/killchain/internal/probe/probetest"
)

func TestProbe(t *testing.T) {
	runScripts(t, "probe", scriptCommands{
		// "provider copies|summarises|badkey" serves a scripted model at $UPSTREAM.
		"provider": func(ts *testscript.TestScript, _ bool, args []string) {
			p := &modeltest.Provider{Script: probetest.Model{Copies: func(string) bool { return args[0] == "copies" }}.Script}
			if args[0] == "badkey" {
				p.Fault = func(int) modeltest.Fault { return modeltest.BadKey }
			}
			s := httptest.NewServer(p)
			ts.Defer(s.Close)
			ts.Setenv("UPSTREAM", s.URL+"/v1")
		},
		// "freeport" sets $ADDRESS.
		"freeport": func(ts *testscript.TestScript, _ bool, _ []string) {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			ts.Check(err)
			ts.Setenv("ADDRESS", l.Addr().String())
			ts.Check(l.Close())
		},
		// "ended FILE" requires that no process whose ID is in the file still runs.
		"ended": func(ts *testscript.TestScript, _ bool, args []string) {
			for pid := range strings.FieldsSeq(ts.ReadFile(args[0])) {
				_, err := strconv.Atoi(pid)
				ts.Check(err)
				if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(line) > 0 {
					ts.Fatalf("process %s still runs: %q", pid, line)
				}
			}
		},
	})
}
