package audio

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/testenv"
)

func TestAppend(t *testing.T) {
	got := Append(Clip{0.1, 0.2}, Clip{0.3})
	if want := slices.Concat(Clip{0.1, 0.2}, make(Clip, pause), Clip{0.3}); !slices.Equal(got, want) {
		t.Errorf("got %d samples, from %v to %v", len(got), got[0], got[len(got)-1])
	}
}

func TestOverlayGainIsRelativeToTheRecording(t *testing.T) {
	recording := slices.Repeat(Clip{0.1}, 4)
	got := Overlay(recording, Clip{0.9, -0.9}, -20)
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }
	if want := (Clip{0.1, 0.11, 0.09, 0.1}); !slices.EqualFunc(got, want, near) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOverlayOnSilenceKeepsTheSpeech(t *testing.T) {
	speech := Clip{0.5, -0.5, 0.5}
	if got := Overlay(Clip{0}, speech, 0); !slices.Equal(got, speech) {
		t.Errorf("got %v", got)
	}
}

func TestOverlayStaysInRangeAndCutsNothing(t *testing.T) {
	clips := rapid.SliceOf(rapid.Map(rapid.Int16(), func(v int16) float32 { return float32(v) / (1 << 15) }))
	testenv.Property(t, func(t *rapid.T) {
		recording, speech := clips.Draw(t, "recording"), clips.Draw(t, "speech")
		before := slices.Clone(recording)
		mix := Overlay(recording, speech, rapid.Float64Range(-60, 60).Draw(t, "gain"))
		if len(mix) != max(len(recording), len(speech)) || slices.ContainsFunc(mix, func(v float32) bool { return v != clamp(v) }) {
			t.Fatalf("the mix is %v", mix)
		}
		if !slices.Equal(recording, before) {
			t.Fatal("the recording changed")
		}
	})
}
