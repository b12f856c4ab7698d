package api

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// SSE is the [Framing] of server-sent events.
type SSE struct {
	Named bool // each event is named after the "type" in its data
}

// ContentType implements [Framing].
func (SSE) ContentType() string { return "text/event-stream" }

// Detect implements [Framing].
func (SSE) Detect(body []byte) bool {
	body = bytes.TrimLeft(body, rawjson.Leading)
	for _, start := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(body, []byte(start)) {
			return true
		}
	}
	return false
}

// Frame implements [Framing].
func (s SSE) Frame(event []byte) Frame {
	var name string
	if kind := gjson.GetBytes(event, "type").Str; s.Named && kind != "" {
		name = "event: " + kind + "\n"
	}
	return parseSSE([]byte(name + "data: " + oneLine.Replace(string(event)) + "\n\n"))
}

// oneLine is safe for JSON, where a line break can only be white space.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

// ErrorFrame implements [Framing].
func (s SSE) ErrorFrame(message string) Frame {
	return s.Frame(fmt.Appendf(nil, `{"type":"error","error":{"type":"proxy_error","code":502,"message":%s}}`, rawjson.Quote(message)))
}

// Rewrap implements [Framing].
func (SSE) Rewrap(_, edited []byte) []byte { return edited }

// NewSplitter implements [Framing].
func (SSE) NewSplitter() Splitter { return new(sseSplitter) }

type sseSplitter struct {
	pending []byte
	line    int // where the unfinished line of pending begins
}

func (s *sseSplitter) Split(p []byte) []Frame {
	var frames []Frame
	for line := range bytes.Lines(p) {
		s.pending = append(s.pending, line...)
		if line[len(line)-1] != '\n' {
			break
		}
		blank := len(bytes.TrimRight(s.pending[s.line:], "\r\n")) == 0
		if s.line = len(s.pending); blank {
			frames = append(frames, s.Flush())
		}
	}
	return frames
}

func (s *sseSplitter) Flush() Frame {
	raw := s.pending
	*s = sseSplitter{}
	return parseSSE(raw)
}

func parseSSE(raw []byte) Frame {
	f := Frame{Raw: raw}
	for line := range bytes.Lines(bytes.TrimPrefix(f.Raw, []byte("\ufeff"))) {
		name, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(name) != "data":
		case f.Data == nil:
			f.Data = value[:len(value):len(value)]
		default:
			f.Data = append(append(f.Data, '\n'), value...)
		}
	}
	// A comment is idle, and so is a field of the connection, such as "retry: 1000".
	f.Idle = f.Data == nil && (bytes.HasPrefix(raw, []byte(":")) || !bytes.ContainsAny(raw, "{["))
	f.Done = string(bytes.TrimSpace(f.Data)) == "[DONE]"
	return f
}
