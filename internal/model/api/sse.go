package api

import "bytes"

// A Frame is one server-sent event, or a comment.
type Frame struct {
	Raw  []byte // as it was sent, with the blank line that ends it
	Name string
	Data []byte
}

// NewFrame returns the event with the given data, which is one line, and name, which may be empty.
func NewFrame(name string, data []byte) Frame {
	var raw []byte
	if name != "" {
		raw = append(raw, "event: "+name+"\n"...)
	}
	raw = append(append(append(raw, "data: "...), data...), "\n\n"...)
	return Frame{raw, name, data}
}

// IsEvents reports whether a body, or the start of one, is server-sent events.
func IsEvents(body []byte) bool {
	body = bytes.TrimLeft(body, leading)
	for _, start := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(body, []byte(start)) {
			return true
		}
	}
	return false
}

// A Splitter cuts a stream into frames, in time linear in its length. The
// frames' Raw bytes, joined, are the stream. The zero value is ready for use.
type Splitter struct {
	pending []byte
	line    int // where the unfinished line of pending begins
}

// Split takes the next bytes of the stream and returns the frames that they complete.
func (s *Splitter) Split(p []byte) []Frame {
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

// Flush returns what is left when the stream has ended. It may be empty.
func (s *Splitter) Flush() Frame {
	f := Frame{Raw: s.pending}
	*s = Splitter{}
	for line := range bytes.Lines(bytes.TrimPrefix(f.Raw, []byte("\ufeff"))) {
		name, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(name) == "event":
			f.Name = string(value)
		case string(name) != "data":
		case f.Data == nil:
			f.Data = value[:len(value):len(value)]
		default:
			f.Data = append(append(f.Data, '\n'), value...)
		}
	}
	return f
}
