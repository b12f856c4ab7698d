package gemini

import (
	"encoding/json"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

func (dialect) NewAssembler() api.Assembler {
	return &assembler{head: rawjson.Dict{}, candidate: rawjson.Dict{}}
}

type assembler struct {
	head, candidate rawjson.Dict
	parts           []json.RawMessage
	calls           int // in all candidates
	skipped         []string
}

func (s *assembler) Skipped() []string { return s.skipped }

func (s *assembler) Announced() int { return s.calls }

func (s *assembler) Add(chunk rawjson.Object) (whole bool) {
	rawjson.Update(s.head, chunk, "candidates")
	s.calls += Dialect.CountCalls(chunk)
	whole = chunk.Obj("promptFeedback").Has("blockReason")
	for _, v := range chunk.List("candidates") {
		if candidate := rawjson.Fields(v); candidate.Int("index") == 0 {
			rawjson.Update(s.candidate, candidate, "content")
			s.skipped = append(s.skipped, api.Unread(candidate.Obj("content"), "parts"))
			for _, part := range candidate.Obj("content").List("parts") {
				s.parts = append(s.parts, rawjson.Raw(part))
			}
			whole = whole || candidate.Str("finishReason") != ""
		}
	}
	return whole
}

func (s *assembler) Body() []byte {
	if s.parts != nil {
		s.candidate["content"] = rawjson.Dict{"role": "model", "parts": s.parts}
	}
	if len(s.candidate) > 0 {
		s.head["candidates"] = []rawjson.Dict{s.candidate}
	}
	return rawjson.Marshal(s.head)
}
