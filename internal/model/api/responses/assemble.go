package responses

import (
	"encoding/json"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

func (dialect) NewAssembler() api.Assembler {
	return &assembler{}
}

type assembler struct {
	response rawjson.Object
	items    []json.RawMessage
	// begun and done count the calls that had such an event, and listed the most
	// that a copy of the response had.
	begun, done, listed int
	added               []string // the items that were begun
}

// Skipped returns the items that were begun, if the reply has fewer.
func (s *assembler) Skipped() []string {
	if len(s.added) > max(len(s.items), len(s.response.List("output"))) {
		return s.added
	}
	return nil
}

func (s *assembler) Announced() int { return max(s.begun, s.done, s.listed) }

func (s *assembler) Add(event rawjson.Object) (whole bool) {
	if event.Has("response") {
		s.response = event.Obj("response")
		s.listed = max(s.listed, Dialect.CountCalls(s.response))
	}
	switch event.Str("type") {
	case "response.output_item.added":
		s.begun += countItemCalls(event.Obj("item"))
		if kind := event.Obj("item").Str("type"); kind != "reasoning" {
			s.added = append(s.added, rawjson.Compact(event.Get("item")))
		}
	case "response.output_item.done":
		s.items = append(s.items, rawjson.Raw(event.Get("item")))
		s.done += countItemCalls(event.Obj("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return true
	}
	return false
}

func (s *assembler) Body() []byte {
	response := s.response.Dict()
	if s.items != nil && len(s.items) >= len(s.response.List("output")) {
		response["output"] = s.items
	}
	return rawjson.Marshal(response)
}
