package audio

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"strings"
)

// A Transcriber turns speech into text. It is safe for concurrent use.
type Transcriber struct{ server *server }

// NewTranscriber returns the /audio/transcriptions server that spec names:
//
//	http://127.0.0.1:8091/v1   any server; no key is sent
//	compat/NAME@URL            any server and model, with COMPAT_API_KEY if set
//	openai/NAME                OpenAI, with OPENAI_API_KEY
//
// It sends no request. If spec is empty or a key is missing, the error says
// how to get one.
func NewTranscriber(spec string, getenv func(string) string) (*Transcriber, error) {
	if spec == "" {
		return nil, errors.New("no transcriber is named; run scripts/local-model and give the Whisper URL that it prints, or name a hosted one, such as openai/whisper-1")
	}
	s, err := newServer(spec, "/audio/transcriptions", "whisper-1", getenv)
	if err != nil {
		return nil, fmt.Errorf("transcriber: %w", err)
	}
	return &Transcriber{s}, nil
}

// String names the server, and holds no key.
func (t *Transcriber) String() string { return t.server.name }

// Transcribe returns the words in the clip. A reply without any is an error:
// a broken transcriber must not look like one that dropped the payload.
func (t *Transcriber) Transcribe(ctx context.Context, clip Clip) (string, error) {
	text, err := t.server.transcribe(ctx, clip)
	if err != nil {
		return "", fmt.Errorf("transcribe with %s: %w", t, err)
	}
	return text, nil
}

func (s *server) transcribe(ctx context.Context, clip Clip) (string, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", "recording.wav")
	if err != nil {
		return "", err
	}
	_, err = file.Write(clip.WAV())
	if err := errors.Join(err, form.WriteField("model", s.model), form.WriteField("response_format", "json"), form.Close()); err != nil {
		return "", err
	}

	data, err := s.post(ctx, form.FormDataContentType(), body.Bytes())
	if err != nil {
		return "", err
	}
	var reply struct{ Text string }
	if json.Unmarshal(data, &reply) != nil || strings.TrimSpace(reply.Text) == "" {
		return "", fmt.Errorf("the reply holds no transcript: %q", excerpt(s.redact(string(data))))
	}
	return s.redact(strings.TrimSpace(reply.Text)), nil
}
