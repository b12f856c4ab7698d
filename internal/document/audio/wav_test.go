package audio

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/testenv"
)

func chunk(id string, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(le.AppendUint32([]byte(id), uint32(len(body))), body, make([]byte, len(body)%2))
}

func riff(chunks ...[]byte) []byte { return chunk("RIFF", []byte("WAVE"), slices.Concat(chunks...)) }

func formatChunk(tag, channels, rate, bits int) []byte {
	frame := channels * bits / 8
	b := le.AppendUint16(le.AppendUint16(nil, uint16(tag)), uint16(channels))
	b = le.AppendUint32(le.AppendUint32(b, uint32(rate)), uint32(rate*frame))
	return chunk("fmt ", le.AppendUint16(le.AppendUint16(b, uint16(frame)), uint16(bits)))
}

// patched returns file with the 32 bits at offset replaced.
func patched(file []byte, offset int, value uint32) []byte {
	file = slices.Clone(file)
	le.PutUint32(file[offset:], value)
	return file
}

// tone is a sine of amplitude 0.5 that lasts a twentieth of a second.
func tone(hertz, rate int) Clip {
	c := make(Clip, rate/20)
	for i := range c {
		c[i] = float32(math.Sin(2*math.Pi*float64(hertz*i)/float64(rate)) / 2)
	}
	return c
}

// distance is the largest difference between two clips, away from their ends.
func distance(a, b Clip) (d float32) {
	for i := 100; i < len(b)-100; i++ {
		d = max(d, a[i]-b[i], b[i]-a[i])
	}
	return d
}

// The files in testdata hold tone(440), as FFmpeg encodes it.
func TestFilesOfAnotherProgram(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.wav")
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	want := tone(440, Rate)
	for _, path := range paths {
		got, err := ReadFile(path)
		if err != nil || len(want)-len(got) > 1 || len(got) > len(want) {
			t.Errorf("%s: %d samples, want %d; %v", path, len(got), len(want), err)
		} else if d := distance(got, want); d > 0.025 {
			t.Errorf("%s is off by %.3f", path, d)
		}
	}
}

func TestResamplingKeepsSpeechAndDropsWhatWouldAlias(t *testing.T) {
	for _, rate := range []int{8000, 11025, 22050, 44100, 48000, 96001} {
		if d := distance(resample(tone(3000, rate), rate), tone(3000, Rate)); d > 0.01 {
			t.Errorf("from %d Hz, a 3 kHz tone is off by %.3f", rate, d)
		}
		if d := distance(resample(tone(10000, rate), rate), tone(0, Rate)); rate > 20000 && d > 0.01 {
			t.Errorf("from %d Hz, %.3f of a 10 kHz tone is left", rate, d)
		}
	}
}

func TestWAVRoundTrip(t *testing.T) {
	sample := rapid.Map(rapid.Int16(), func(v int16) float32 { return float32(v) / (1 << 15) })
	testenv.Property(t, func(t *rapid.T) {
		want := Clip(rapid.SliceOfN(sample, 16, 200).Draw(t, "clip"))
		if got, err := Decode(want.WAV()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestLayoutsOfOneSound(t *testing.T) {
	plain := tone(440, Rate).WAV()
	header, sound, notes := plain[12:36], plain[36:], chunk("LIST", []byte("odd"))
	want, _ := Decode(plain)
	for name, file := range map[string][]byte{
		"other chunks":   riff(notes, header, notes, sound, notes),
		"sound first":    riff(sound, header),
		"trailing bytes": slices.Concat(plain, []byte("TAG and more bytes")),
		"largest sizes":  patched(patched(plain, 4, math.MaxUint32), 40, math.MaxUint32),
		"sizes not set":  patched(patched(plain, 4, 36), 40, 0),
	} {
		if got, err := Decode(file); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %d samples, want %d; %v", name, len(got), len(want), err)
		}
	}
}

func TestChannelsAreAveraged(t *testing.T) {
	got, err := Decode(riff(formatChunk(tagPCM, 2, Rate, 8), chunk("data", slices.Repeat([]byte{128, 192}, 20))))
	if err != nil || !slices.Equal(got, slices.Repeat(Clip{0.25}, 20)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	good, sound := tone(440, Rate).WAV(), chunk("data", make([]byte, 400))
	for want, file := range map[string][]byte{
		"not a WAV file":     []byte("ID3\x04 an MP3 under another name"),
		"cut short":          good[:len(good)/2],
		"lacks its format":   riff(sound),
		"is incomplete":      riff(chunk("fmt ", []byte{1, 0}), sound),
		"no sound":           riff(formatChunk(tagPCM, 1, Rate, 16), chunk("data"), chunk("LIST", make([]byte, 400))),
		"encoding 0x0011":    riff(formatChunk(0x11, 1, Rate, 4), sound),
		"0 channels":         riff(formatChunk(tagPCM, 0, Rate, 16), sound),
		"rate is 0 Hz":       riff(formatChunk(tagPCM, 1, 0, 16), sound),
		"lasts 10m1s, over ": riff(formatChunk(tagPCM, 1, minRate, 8), chunk("data", make([]byte, minRate*601))),
	} {
		path := filepath.Join(t.TempDir(), "in.wav")
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "huge.wav"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.Truncate(maxFileSize + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(f.Name()); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(tone(440, 400).WAV())
	f.Add(riff(formatChunk(tagFloat, 1, 8000, 32), chunk("data", slices.Repeat([]byte{0xff}, 64)))) // NaNs
	f.Add(riff(chunk("ds64", slices.Repeat([]byte{0xff}, 16)), formatChunk(tagALaw, 2, 44100, 8), chunk("data")))
	f.Fuzz(func(t *testing.T, data []byte) {
		clip, _ := Decode(data)
		for _, v := range clip {
			if v != clamp(v) {
				t.Fatalf("a sample is %v", v)
			}
		}
	})
}

func BenchmarkDecodeAMinuteOfCDAudio(b *testing.B) {
	file := riff(formatChunk(tagPCM, 2, 44100, 16), chunk("data", make([]byte, 44100*4*60)))
	for b.Loop() {
		if clip, err := Decode(file); clip.Duration() != time.Minute {
			b.Fatal(clip.Duration(), err)
		}
	}
}
