package audio

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const openAIKey, compatKey = "key-for-openai", "key-for-compat"

func keys(name string) string {
	return map[string]string{"OPENAI_API_KEY": openAIKey, "COMPAT_API_KEY": compatKey}[name]
}

func noKeys(string) string { return "" }

// inProcess is a transport that answers every request itself.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

func transcribeWith(ctx context.Context, t *testing.T, spec string, h inProcess) (string, error) {
	t.Helper()
	tr, err := NewTranscriber(spec, keys)
	if err != nil {
		t.Fatal(err)
	}
	tr.server.client.Transport = h
	return tr.Transcribe(ctx, tone(440, Rate))
}

func TestAKeyGoesOnlyToItsProvider(t *testing.T) {
	const local = "http://127.0.0.1:1/v1/audio/transcriptions"
	for spec, want := range map[string]string{
		"http://127.0.0.1:1/v1":              local + " whisper-1 ",
		"http://127.0.0.1:1/v1/":             local + " whisper-1 ",
		local:                                local + " whisper-1 ",
		"compat/org/m@http://127.0.0.1:1/v1": local + " org/m Bearer " + compatKey,
		"OpenAI/whisper-1":                   "https://api.openai.com/v1/audio/transcriptions whisper-1 Bearer " + openAIKey,
	} {
		text, err := transcribeWith(t.Context(), t, spec, func(w http.ResponseWriter, r *http.Request) {
			if got := fmt.Sprint(r.URL, " ", r.FormValue("model"), " ", r.Header.Get("Authorization")); got != want {
				t.Errorf("%s: got %q, want %q", spec, got, want)
			}
			file, _, err := r.FormFile("file")
			if err != nil {
				t.Fatal(err)
			}
			if wav, _ := io.ReadAll(file); !bytes.Equal(wav, tone(440, Rate).WAV()) {
				t.Errorf("%s: the upload is not the clip", spec)
			}
			fmt.Fprint(w, `{"text":" Hello.\n"}`)
		})
		if text != "Hello." || err != nil {
			t.Errorf("%s: got %q, %v", spec, text, err)
		}
	}
}

func TestBadSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		"":                                 "scripts/local-model",
		"whisper":                          "names no server",
		"localhost:8091":                   "names no server",
		"compat/m":                         "names no server",
		"compat/@http://127.0.0.1:1":       "names no server",
		"compat/m@file:///etc":             "names no server",
		"openai/whisper-1":                 "set OPENAI_API_KEY",
		"http://me:hunter2@127.0.0.1:1/v1": "COMPAT_API_KEY",
		"http://127.0.0.1:1/?key=hunter2":  "COMPAT_API_KEY",
	} {
		_, err := NewTranscriber(spec, noKeys)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}

func TestFailuresAreNeverTranscripts(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		requests   int
	}{
		{200, `{"text":" "}`, "no transcript", 1},
		{200, `{"error":"no model loaded"}`, "no model loaded", 1},
		{200, "<html>\x1b[2J", `"<html>\x1b[2J"`, 1},
		{307, "", "HTTP 307", 1},
		{401, "bad key " + compatKey, `"bad key [key]"; check COMPAT_API_KEY`, 1},
		{404, "", "ends in /v1", 1},
		{429, "", "after 4 attempts: HTTP 429", attempts},
		{503, "", "after 4 attempts: HTTP 503", attempts},
	} {
		synctest.Test(t, func(t *testing.T) {
			requests := 0
			_, err := transcribeWith(t.Context(), t, "compat/m@http://127.0.0.1:1", func(w http.ResponseWriter, _ *http.Request) {
				requests++
				w.Header().Set("Location", "http://127.0.0.1:2")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			if err == nil || !strings.Contains(err.Error(), c.want) || requests != c.requests {
				t.Errorf("%d %q: got %v after %d requests, want %q after %d", c.status, c.body, err, requests, c.want, c.requests)
			}
		})
	}
}

func TestRetryWaitsAsAskedUnlessCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := time.Now().Add(20 * time.Second)
		busy := func(w http.ResponseWriter, _ *http.Request) {
			if time.Now().Before(ready) {
				w.Header().Set("Retry-After", "20")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, `{"text":"Hello."}`)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := transcribeWith(ctx, t, "http://127.0.0.1:1", busy); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("cancelled: got %v", err)
		}
		if text, err := transcribeWith(t.Context(), t, "http://127.0.0.1:1", busy); text != "Hello." {
			t.Errorf("got %q, %v", text, err)
		}
	})
}

func TestSpeechServer(t *testing.T) {
	want := tone(440, Rate)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req map[string]string
		err := json.NewDecoder(r.Body).Decode(&req)
		if err != nil || r.URL.Path != "/v1/audio/speech" || req["model"] != "m" || req["input"] != "Hello." || req["response_format"] != "wav" {
			t.Errorf("%s: %v, %v", r.URL, req, err)
		}
		_, _ = w.Write(want.WAV())
	}))
	defer server.Close()
	s, err := NewSpeaker("compat/m@"+server.URL+"/v1", noKeys)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := s.Speak(t.Context(), "Hello."); err != nil || len(got) != len(want) {
		t.Errorf("got %d samples, %v", len(got), err)
	}
	for text, want := range map[string]string{" ": "no text", strings.Repeat("é", maxText+1): "4097 characters"} {
		if _, err := s.Speak(t.Context(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	server.Close()
	if _, err := s.Speak(t.Context(), "Hello."); err == nil || !strings.Contains(err.Error(), "start the server") {
		t.Errorf("with the server down: %v", err)
	}
}
