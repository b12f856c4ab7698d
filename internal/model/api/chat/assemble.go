package chat

import (
	"cmp"
	"encoding/json"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

func (dialect) NewAssembler() api.Assembler {
	return &assembler{head: rawjson.Dict{}, texts: map[string][]byte{}, latest: map[int]*streamedCall{}}
}

type assembler struct {
	head    rawjson.Dict
	choice  rawjson.Dict
	texts   map[string][]byte // the message's content, refusal and reasoning
	details []json.RawMessage
	calls   []*streamedCall
	latest  map[int]*streamedCall // by index
	legacy  *streamedCall         // the lone function_call that came before tool_calls
	// others counts the fragments of calls in other choices, and inMessage the
	// most calls that a chunk had outside its delta.
	others, inMessage int
	skipped           []string
}

func (s *assembler) Add(chunk rawjson.Object) (whole bool) {
	rawjson.Update(s.head, chunk, "choices")
	for _, v := range chunk.List("choices") {
		choice := rawjson.Fields(v)
		s.inMessage = max(s.inMessage, countMessageCalls(choice.Obj("message")))
		if choice.Int("index") != 0 {
			s.others += countMessageCalls(choice.Obj("delta"))
			continue
		}
		if s.choice == nil {
			s.choice = rawjson.Dict{}
		}
		rawjson.Update(s.choice, choice, "delta")
		whole = whole || choice.Str("finish_reason") != ""
		delta := choice.Obj("delta")
		s.skipped = append(s.skipped, api.Unread(delta, messageKeys...), api.UnreadContent(delta.Get("content")), api.Unread(choice.Obj("message"), messageKeys...))
		for _, name := range []string{"content", "refusal", "reasoning", "reasoning_content"} {
			if v := delta.Get(name); v.Exists() {
				s.texts[name] = append(s.texts[name], api.Text(v)...)
			}
		}
		for _, detail := range delta.List("reasoning_details") {
			s.details = append(s.details, rawjson.Raw(detail))
		}
		for _, fragment := range delta.List("tool_calls") {
			s.addCall(rawjson.Fields(fragment))
			s.skipped = append(s.skipped, unreadCall(rawjson.Fields(fragment)))
		}
		if f := delta.Obj("function_call"); f != nil {
			s.legacy = cmp.Or(s.legacy, &streamedCall{})
			s.legacy.extend(f)
		}
	}
	return whole
}

func (s *assembler) Announced() int { return max(len(s.calls)+s.others, s.inMessage) }

func (s *assembler) Skipped() []string { return s.skipped }

// addCall joins a fragment to its call. Servers leave out the index, give
// every call the same one, or repeat the ID, so each is only a hint.
func (s *assembler) addCall(fragment rawjson.Object) {
	id, f := fragment.Str("id"), fragment.Obj("function", "custom")
	index := max(0, fragment.Int("index"))
	c := s.latest[index]
	if c == nil || id != "" && c.id != "" && id != c.id || c.isFollowedBy(f) {
		c = &streamedCall{custom: fragment.Has("custom")}
		s.calls, s.latest[index] = append(s.calls, c), c
	}
	c.id = cmp.Or(c.id, id)
	c.extend(f)
	if extra := fragment.Get("extra_content"); extra.Exists() {
		c.extra = rawjson.Raw(extra)
	}
}

func (s *assembler) Body() []byte {
	message := rawjson.Dict{"role": "assistant", "content": nil}
	for name, text := range s.texts {
		message[name] = string(text)
	}
	var calls []rawjson.Dict
	for _, c := range s.calls {
		call := rawjson.Dict{"id": c.id, "type": "function", "function": c.function()}
		if c.custom {
			call = rawjson.Dict{"id": c.id, "type": "custom", "custom": rawjson.Dict{"name": c.name, "input": string(c.args)}}
		}
		if c.extra != nil {
			call["extra_content"] = c.extra
		}
		calls = append(calls, call)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	if s.legacy != nil {
		message["function_call"] = s.legacy.function()
	}
	if s.details != nil {
		message["reasoning_details"] = s.details
	}
	s.head["object"] = "chat.completion"
	if s.choice != nil {
		s.choice["message"] = message
		s.head["choices"] = []rawjson.Dict{s.choice}
	}
	return rawjson.Marshal(s.head)
}

type streamedCall struct {
	id, name string
	args     []byte
	custom   bool
	extra    json.RawMessage
}

// isFollowedBy reports whether f names a function when c is already complete.
func (c *streamedCall) isFollowedBy(f rawjson.Object) bool {
	if f.Str("name") == "" || len(c.args) == 0 || c.args[len(c.args)-1] != '}' {
		return false
	}
	return (f.Str("name") != c.name || f.Str("arguments") != "") && json.Valid(c.args)
}

func (c *streamedCall) extend(f rawjson.Object) {
	if name := f.Str("name"); name != c.name {
		c.name += name
	}
	c.args = append(c.args, f.Str("arguments", "input")...)
}

func (c *streamedCall) function() rawjson.Dict {
	return rawjson.Dict{"name": c.name, "arguments": string(c.args)}
}
