package suggest

import "testing"

func TestNearest(t *testing.T) {
	valid := []string{"propagation", "tool_poison", "memory_poison"}
	for name, want := range map[string]string{
		"propagatin":  "propagation",
		"Tool-Poison": "tool_poison",
		"mem":         "memory_poison",
		"xyz":         "",
	} {
		if got := Nearest(name, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
