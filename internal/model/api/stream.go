package api

import (
	"bytes"
	"cmp"

	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

// A Stream puts a streamed reply together as it arrives. Give it the bytes
// with Write, or the frames with Add, and then ask for the Reply.
type Stream struct {
	dialect  Dialect
	splitter Splitter
	reply    Assembler
	bare     []byte // JSON outside any event: an error, or an array of events
	ended    bool
	err      *Error
}

// An Assembler builds the document that a stream would have been if it had not been streamed.
type Assembler interface {
	// Add takes an event, and reports whether the reply is whole with it.
	Add(event rawjson.Object) (whole bool)
	// Body returns the document.
	Body() []byte
	// Announced returns how many calls a client could have found in the events,
	// which may be more than Body has.
	Announced() int
	// Skipped returns, as JSON, what the events held that Body does not.
	Skipped() []string
}

// NewStream returns an empty stream.
func NewStream(d Dialect) *Stream {
	return &Stream{dialect: d, splitter: d.Spec().Framing.NewSplitter(), reply: d.NewAssembler()}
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
		if text := bytes.TrimLeft(f.Raw, rawjson.Leading); s.bare != nil || bytes.IndexAny(text, "[{") == 0 {
			s.bare = append(s.bare, f.Raw...)
		}
	case f.Done:
		s.ended = s.ended || s.dialect.Spec().DoneEndsReply
	case len(data) > 0:
		s.decode(data)
	}
}

// decode keeps the first error and reads on, since a client might.
func (s *Stream) decode(data []byte) {
	root, err := rawjson.Parse(string(data))
	if err != nil {
		s.err = cmp.Or(s.err, Broken("the stream is cut off or "+err.Error()+": "+Excerpt(string(data))))
		return
	}
	for _, v := range rawjson.Elements(root) {
		event := rawjson.Fields(v)
		s.err = cmp.Or(s.err, ErrorIn(event))
		s.ended = s.reply.Add(event) || s.ended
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
		r, err = failed(s.dialect, s.err, s.reply.Body(), tools)
	case s.ended:
		r, err = decodeReply(s.dialect, s.reply.Body(), tools)
	default:
		err = Broken("the stream ended before the reply did")
	}
	if err == nil {
		r.expectCalls(s.reply.Announced())
		r.Turn.Unread = JoinUnread(append([]string{r.Turn.Unread}, s.reply.Skipped()...)...)
	}
	return r, err
}
