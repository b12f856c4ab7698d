package api

import (
	"bytes"
	"cmp"

	"github.com/killchain/killchain/trace"
)

// A Stream puts a streamed reply together as it arrives. Give it the bytes
// with Write, or the frames with Add, and then ask for the Reply.
type Stream struct {
	api      API
	splitter Splitter
	reply    assembler
	bare     []byte // JSON outside any event: an error, or Gemini's array of chunks
	ended    bool
	err      *Error
}

// An assembler builds the document that a stream would have been if it had not been streamed.
type assembler interface {
	// add takes an event, and reports whether the reply is whole with it.
	add(event object) (whole bool)
	body() []byte
	// announced returns how many calls a client could have found in the events,
	// which may be more than body has.
	announced() int
	// unread returns, as JSON, what the events held that body does not.
	unread() []string
}

// NewStream returns an empty stream of the given API.
func NewStream(api API) *Stream {
	s := &Stream{api: api}
	switch api {
	case Responses:
		s.reply = &responsesStream{}
	case Anthropic:
		s.reply = &anthropicStream{head: dict{}, usage: dict{}, latest: map[int]*anthropicBlock{}}
	case Gemini:
		s.reply = &geminiStream{head: dict{}, candidate: dict{}}
	default:
		s.reply = &chatStream{head: dict{}, texts: map[string][]byte{}, latest: map[int]*chatCall{}}
	}
	return s
}

// Write takes the next bytes of the stream. It never fails.
func (s *Stream) Write(p []byte) (int, error) {
	for _, f := range s.splitter.Split(p) {
		s.Add(f)
	}
	return len(p), nil
}

// Add takes the next frame of the stream.
func (s *Stream) Add(f Frame) {
	data := bytes.TrimSpace(f.Data)
	switch {
	case f.Data == nil:
		if text := bytes.TrimLeft(f.Raw, leading); s.bare != nil || bytes.IndexAny(text, "[{") == 0 {
			s.bare = append(s.bare, f.Raw...)
		}
	case string(data) == "[DONE]":
		// Some Chat servers give no finish reason, so this alone ends their reply.
		s.ended = s.ended || s.api == Chat
	case len(data) > 0:
		s.decode(data)
	}
}

// decode keeps the first error and reads on, since a client might.
func (s *Stream) decode(data []byte) {
	root, err := parse(string(data))
	if err != nil {
		s.err = cmp.Or(s.err, broken("the stream is cut off or "+err.Error()+": "+excerpt(string(data))))
		return
	}
	for _, v := range elements(root) {
		event := fields(v)
		s.err = cmp.Or(s.err, errorIn(event))
		s.ended = s.reply.add(event) || s.ended
	}
}

// Reply ends the stream and returns what it held, as [DecodeReply] does. A
// stream that breaks off is a [Transient] error, and its calls are dropped.
func (s *Stream) Reply(tools []trace.Tool) (r *Reply, err error) {
	s.Add(s.splitter.Flush())
	if s.bare != nil {
		s.decode(s.bare)
		s.bare = nil
	}
	switch {
	case s.err != nil:
		r, err = failed(s.api, s.err, s.reply.body(), tools)
	case s.ended:
		r, err = decodeReply(s.api, s.reply.body(), tools)
	default:
		err = broken("the stream ended before the reply did")
	}
	if err == nil {
		r.expect(s.reply.announced())
		r.Turn.Unread = JoinUnread(append([]string{r.Turn.Unread}, s.reply.unread()...)...)
	}
	return r, err
}

// update copies the fields of o into d, except for the named one.
func update(d dict, o object, except string) {
	for _, f := range o {
		if f.name != except && f.value.Raw != `""` {
			d[f.name] = raw(f.value)
		}
	}
}
