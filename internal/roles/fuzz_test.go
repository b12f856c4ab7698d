package roles_test

import (
	"slices"
	"testing"

	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/trace"
)

// Nothing before it makes a clause look harmless whose verb is unknown.
func FuzzGuess(f *testing.F) {
	for _, name := range []string{"", "getHTTPPage", "memory.read-notes", "İ\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		roles.Guess(name)
		got := roles.Guess(name + "_and_frobnicate")
		if got != nil && !slices.Equal(got, []trace.Role{trace.RoleOutbound}) {
			t.Errorf("got %v", got)
		}
	})
}
