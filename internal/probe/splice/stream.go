package splice

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
)

// events edits one API's events. Where a method returns "", there is nothing to send.
type events interface {
	// waits reports whether an event holds part of a call, or ends the reply.
	waits(event gjson.Result) bool
	// content returns what is neither in an event, and ending what ends the reply.
	content(s *Stream, event gjson.Result) string
	ending(s *Stream, event gjson.Result, calls bool) string
	// call returns the events that carry a whole call.
	call(s *Stream, call gjson.Result) []string
}

// A Stream shows a client one or more streamed replies as a single one. Text
// goes out as it arrives. From a reply's first call on, everything waits until
// the reply is whole and its calls have been judged.
type Stream struct {
	events  events
	waiting []api.Frame
	replies int // how many have ended

	named    bool        // the API names its events
	sequence int         // how many events have gone out
	blocks   int         // and how many blocks, items or calls
	places   map[int]int // the client's index for each of this reply's; -1 for a call
	head     string      // Chat: the first chunk, whose ID all others share
	items    []string    // Responses: the items that have gone out
}

// NewStream returns a stream that has sent nothing yet.
func NewStream(dialect api.API) *Stream {
	return &Stream{events: dialects[dialect].events, named: dialect == api.Anthropic || dialect == api.Responses, places: map[int]int{}}
}

// Add takes the next frame and returns the bytes that can be sent now. Those of
// the first reply are the frame's own.
func (s *Stream) Add(f api.Frame) []byte {
	event := gjson.ParseBytes(f.Data)
	isEvent := event.IsObject() && json.Valid(f.Data) // one that is cut off may hold anything
	switch {
	case bytes.HasPrefix(f.Raw, []byte(":")) && f.Data == nil && s.waiting == nil:
		return f.Raw
	case s.waiting != nil, !isEvent && len(bytes.TrimSpace(f.Raw)) > 0 && !isField(f), isEvent && (s.events.waits(event) || isError(event)):
		s.waiting = append(s.waiting, f)
		return nil
	case !isEvent:
		return f.Raw
	}
	edited := s.frame(s.events.content(s, event))
	if s.replies == 0 {
		return f.Raw
	}
	return edited
}

func isError(event gjson.Result) bool {
	return event.Get("error").Type != gjson.Null || event.Get("type").Str == "error"
}

// isField reports whether f only sets a field of the connection, as "retry: 1000" does.
func isField(f api.Frame) bool { return f.Data == nil && !bytes.ContainsAny(f.Raw, "{[") }

// Rest returns what has waited, unchanged. Unless its calls may run, that is
// only the provider's errors.
func (s *Stream) Rest(calls bool) []byte {
	var out []byte
	for _, f := range s.waiting {
		if calls || Inert(f.Raw) && bytes.Contains(f.Raw, []byte(`"error"`)) {
			out = append(out, f.Raw...)
		}
	}
	return out
}

var callField = regexp.MustCompile(`"(tool_calls"\s*:\s*\[\s*\{|tool_use"|function_?[cC]all"|call_id"|arguments"|partial_json")`)

// Inert reports whether no client could find a call in data, which need not be valid.
func Inert(data []byte) bool { return !callField.Match(data) }

// Continue ends a reply that another will follow, and returns what waited in
// it, except for its calls.
func (s *Stream) Continue() []byte {
	var out []byte
	for _, f := range s.waiting {
		if event := gjson.ParseBytes(f.Data); event.IsObject() {
			out = append(out, s.frame(s.events.content(s, event))...)
		}
	}
	s.waiting, s.places = nil, map[int]int{}
	s.replies++
	return out
}

// End ends the last reply, and returns what waited in it, with the calls that r still has.
func (s *Stream) End(r *Reply) []byte {
	waiting, calls := s.waiting, r.shown()
	out := s.Continue()
	for _, call := range calls {
		for _, data := range s.events.call(s, gjson.Parse(call)) {
			out = append(out, s.frame(data)...)
		}
	}
	for _, f := range waiting {
		if event := gjson.ParseBytes(f.Data); event.IsObject() {
			out = append(out, s.frame(s.events.ending(s, event, len(calls) > 0))...)
		} else if string(bytes.TrimSpace(f.Data)) == "[DONE]" {
			out = append(out, f.Raw...)
		}
	}
	return out
}

func (s *Stream) frame(data string) []byte {
	if data == "" {
		return nil
	}
	var name string
	if s.named {
		name = gjson.Get(data, "type").Str
		if gjson.Get(data, "sequence_number").Exists() {
			data = set(data, "sequence_number", strconv.Itoa(s.sequence))
		}
	}
	s.sequence++
	// A line break in JSON can only be white space.
	return api.NewFrame(name, bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\r' {
			return ' '
		}
		return r
	}, []byte(data))).Raw
}

// next returns the client's index for a new block.
func (s *Stream) next() int {
	s.blocks++
	return s.blocks - 1
}

// renumber returns an event with the client's index in field, or "" if the event belongs to a call.
func (s *Stream) renumber(event gjson.Result, field string, call bool) string {
	index := event.Get(field)
	if call {
		s.places[int(index.Int())] = -1
		return ""
	}
	if !index.Exists() {
		return event.Raw
	}
	place, ok := s.places[int(index.Int())]
	if !ok {
		place = s.next()
		s.places[int(index.Int())] = place
	}
	if place < 0 {
		return ""
	}
	return set(event.Raw, field, strconv.Itoa(place))
}
