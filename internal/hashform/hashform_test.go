package hashform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/hashform"
	"github.com/killchain/killchain/internal/hashform/hashformtest"
	"github.com/killchain/killchain/trace"
)

func ExampleIfSet() {
	for _, retries := range []int{0, 3} {
		fmt.Printf("%s\n", hashform.JSON(hashform.Object{hashform.Always("Name", ""), hashform.IfSet("Retries", retries)}))
	}
	// Output:
	// {"Name":""}
	// {"Name":"","Retries":3}
}

func TestActionIsHashedWhole(t *testing.T) {
	hashformtest.Covers(t, func(a trace.Action) string { return string(hashform.JSON(hashform.Action(a))) })
}

type failures struct {
	testing.TB
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

func TestCoversFindsAnUndecidedField(t *testing.T) {
	type agent struct {
		Name, Comment string
		Retries       *int
	}
	type pipeline struct{ Agents []agent }
	f := &failures{TB: t}
	hashformtest.Covers(f, func(p pipeline) string { return p.Agents[0].Name }, "Agents.Comment")
	if len(f.messages) != 1 || !strings.Contains(f.messages[0], "pipeline.Agents.Retries is not hashed") {
		t.Errorf("got %q, want one failure, for Retries", f.messages)
	}
}
