package gemini

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
)

const partsPath = "candidates.0.content.parts"

func (dialect) IsCall(part gjson.Result) bool {
	return part.Get("functionCall").IsObject() || part.Get("function_call").IsObject()
}

func (dialect) ForcesCall(choice gjson.Result, tools int) bool {
	return choice.Get("mode").Str == "ANY" && (tools == 1 || choice.Get("allowedFunctionNames.#").Int() == 1)
}

func (dialect) Echo(reply gjson.Result) []string {
	parts := rawjson.Filter(reply.Get(partsPath), func(part gjson.Result) bool {
		return part.Get("text").Raw != `""` || part.Get("thoughtSignature").Exists()
	})
	return []string{`{"role":"model","parts":` + rawjson.Array(parts) + `}`}
}

func (dialect) Answer(call gjson.Result, text string) string {
	value := fmt.Sprintf(spec.ResultValue, rawjson.Quote(text))
	return `{"functionResponse":` + rawjson.Set(call.Get("functionCall.{id,name}").Raw, "response", value) + `}`
}

func (dialect) NewEventEditor() api.EventEditor { return eventEditor{} }

type eventEditor struct{}

func (eventEditor) Waits(event gjson.Result) bool {
	return rawjson.Filter(event.Get("candidates.#.content.parts|@flatten"), Dialect.IsCall) != nil || endsReply(event)
}

func endsReply(event gjson.Result) bool {
	return event.Get("candidates.0.finishReason").Str != "" || event.Get("promptFeedback.blockReason").Str != ""
}

func (eventEditor) Content(_ *api.StreamEditor, event gjson.Result) string {
	parts := rawjson.Filter(event.Get(partsPath), func(part gjson.Result) bool { return !Dialect.IsCall(part) })
	if parts == nil {
		return ""
	}
	return rawjson.Drop(rawjson.Set(event.Raw, partsPath, rawjson.Array(parts)), "candidates.0.finishReason")
}

func (eventEditor) Call(_ *api.StreamEditor, call gjson.Result) []string {
	return []string{`{"candidates":[{"index":0,"content":{"role":"model","parts":[` + call.Raw + `]}}]}`}
}

func (eventEditor) Ending(_ *api.StreamEditor, event gjson.Result, _ bool) string {
	switch {
	case !endsReply(event):
		return ""
	case event.Get(partsPath).Exists():
		return rawjson.Set(event.Raw, partsPath, `[{"text":""}]`)
	}
	return event.Raw
}
