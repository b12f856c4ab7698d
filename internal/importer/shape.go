package importer

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/model/api"
	"github.com/killchain/killchain/internal/rawjson"
	"github.com/killchain/killchain/trace"
)

// claimsToolUse reports whether every call and every result in a list has the
// shape that the dialect gives it. Frameworks mix shapes, even in one message,
// so each part is looked at alone.
func claimsToolUse(d api.Dialect, list gjson.Result) bool {
	for _, item := range list.Array() {
		m := fields(item)
		if inner := fields(item.Get("message")); inner != nil && usesTools(inner) {
			return false // no API wraps its messages
		}
		all := pieces(m)
		if len(all) <= 2 && d.Claims(rawjson.Object{{Name: "role", Value: m.get("role")}}) {
			continue // its role makes it one result, whatever its only part is
		}
		for _, piece := range all {
			if usesTools(piece) && (!d.Claims(rawjson.Object(piece)) || isFrameworkShape(piece, m.text("role"))) {
				return false
			}
		}
	}
	return true
}

// pieces divides a message into one without its parts, and one for each part.
func pieces(m object) []object {
	all := []object{slices.Clone(m)}
	for i, f := range m {
		if f.Name != "parts" && f.Name != "content" {
			continue
		}
		all[0][i].Value = gjson.Parse("[]")
		for _, part := range rawjson.Elements(f.Value) {
			if part.IsObject() {
				all = append(all, object{{Name: f.Name, Value: part}})
			}
		}
	}
	return all
}

func usesTools(m object) bool {
	return slices.ContainsFunc(message(m, "assistant"), func(e trace.Event) bool {
		return e.Kind == trace.KindResult || hasNamedCall(e)
	})
}

func hasNamedCall(e trace.Event) bool {
	return slices.ContainsFunc(e.Calls, func(c trace.Call) bool { return c.Tool != "" })
}

// isFrameworkShape recognises tool use that has an API's keys, and holds a
// framework's own shape under them. The role is that of the whole message.
func isFrameworkShape(piece object, role string) bool {
	isFlat := func(call gjson.Result) bool { // LangChain, Inspect
		return toolCall(fields(call)).Tool != "" && !call.Get("function.name").Exists()
	}
	calls := piece.get("tool_calls")
	return calls.Type == gjson.String || slices.ContainsFunc(calls.Array(), isFlat) ||
		piece.get("parts").Get("type").Exists() || // OpenTelemetry, Vercel
		role != "assistant" && role != "model" && !piece.has("call_id") && slices.ContainsFunc(message(piece, "assistant"), hasNamedCall)
}
