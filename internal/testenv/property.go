package testenv

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seed sync.Once

// Property is [rapid.Check] with a fixed seed, unless -rapid.seed gives another.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	seed.Do(func() {
		if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
			_ = f.Value.Set("1") // a valid number
		}
		_ = flag.Set("rapid.nofailfile", "true") // the seed is enough to repeat a failure
	})
	rapid.Check(t, property)
}
