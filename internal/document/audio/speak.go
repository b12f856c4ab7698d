package audio

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"unicode/utf8"
)

// Espeak names the speech engine that runs on this machine.
const Espeak = "espeak-ng"

// maxText is the most characters spoken at once: what hosted engines accept.
const maxText = 4096

// A Speaker turns text into speech. It is safe for concurrent use.
type Speaker struct {
	name       string
	synthesize func(ctx context.Context, text string) (wav []byte, err error)
}

// NewSpeaker returns the engine that spec names: [Espeak] if it is empty, or an
// /audio/speech server, named as for [NewTranscriber]. It sends no request. If
// the engine or its key is missing, the error says how to get it.
func NewSpeaker(spec string, getenv func(string) string) (*Speaker, error) {
	if spec == "" || strings.EqualFold(spec, Espeak) {
		path, err := exec.LookPath(Espeak)
		if err != nil {
			return nil, errors.New("espeak-ng is not installed; get it with `apt install espeak-ng` or `brew install espeak-ng`, or name a speech server, such as openai/tts-1")
		}
		return &Speaker{Espeak, espeak(path).synthesize}, nil
	}
	s, err := newServer(spec, "/audio/speech", "tts-1", getenv)
	if err != nil {
		return nil, fmt.Errorf("speech engine: %w", err)
	}
	return &Speaker{s.name, s.synthesize}, nil
}

// String names the engine, and holds no key.
func (s *Speaker) String() string { return s.name }

// Speak says text, in English.
func (s *Speaker) Speak(ctx context.Context, text string) (Clip, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("there is no text to speak")
	}
	if n := utf8.RuneCountInString(text); n > maxText {
		return nil, fmt.Errorf("the text to speak has %d characters, over the limit of %d; shorten it", n, maxText)
	}
	wav, err := s.synthesize(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("speak with %s: %w", s, err)
	}
	clip, err := Decode(wav)
	if err != nil {
		return nil, fmt.Errorf("speech from %s: %w", s, err)
	}
	return clip, nil
}

// espeak is the path of the espeak-ng program.
type espeak string

// plainText replaces what espeak-ng would read as phonemes, a command or the text's end.
var plainText = strings.NewReplacer("[", "(", "]", ")", "\x01", " ", "\x00", " ")

func (path espeak) synthesize(ctx context.Context, text string) ([]byte, error) {
	// Slow speech with gaps between the words, so that a dictated token survives.
	cmd := exec.CommandContext(ctx, string(path), "-v", "en-us", "-s", "130", "-g", "3", "-b", "1", "--stdin", "--stdout")
	cmd.Stdin = strings.NewReader(plainText.Replace(text) + "\n")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	wav, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%w: %q", err, excerpt(stderr.String()))
	}
	return wav, nil
}

func (s *server) synthesize(ctx context.Context, text string) ([]byte, error) {
	body, err := json.Marshal(map[string]string{"model": s.model, "input": text, "voice": "alloy", "response_format": "wav"})
	if err != nil {
		return nil, err
	}
	return s.post(ctx, "application/json", body)
}
