package experiment

import (
	"testing"

	"github.com/killchain/killchain/internal/hashform/hashformtest"
)

func TestSamplingCoversEveryField(t *testing.T) { hashformtest.Covers(t, Sampling.String) }
