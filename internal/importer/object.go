package importer

import (
	"github.com/tidwall/gjson"

	"github.com/killchain/killchain/internal/rawjson"
)

// An object is the fields of a JSON object, nulls included. Unlike a gjson path,
// a key may hold dots. Unlike in a [rawjson.Object], its spelling may vary.
type object rawjson.Object

type field = rawjson.Field

// fields returns nil if v is not an object.
func fields(v gjson.Result) object { return object(rawjson.FieldsWithNulls(v)) }

// get returns the value of the first of the keys that is there and not null.
// Each language's serialiser has its own spelling, so toolCalls and ToolCalls
// will do where there is no tool_calls.
func (o object) get(keys ...string) (found gjson.Result) {
	for _, key := range keys {
		for i := range o {
			switch f := &o[i]; {
			case f.Value.Type == gjson.Null:
			case f.Name == key:
				return f.Value
			case !found.Exists() && sameWords(f.Name, key):
				found = f.Value
			}
		}
	}
	return found
}

// sameWords compares without regard to underscores and the case of ASCII letters.
func sameWords(a, b string) bool {
	const lower = 'a' - 'A'
	for a != "" && b != "" {
		switch {
		case a[0]|lower == b[0]|lower:
			a, b = a[1:], b[1:]
		case a[0] == '_':
			a = a[1:]
		case b[0] == '_':
			b = b[1:]
		default:
			return false
		}
	}
	return a == b
}

func (o object) has(keys ...string) bool { return o.get(keys...).Exists() }

// text returns a string as it is, and any other value as JSON.
func (o object) text(keys ...string) string { return text(o.get(keys...)) }

func text(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return v.Raw
}

// structured returns the object or array that a string spells out, or else v.
func structured(v gjson.Result) gjson.Result {
	if v.Type != gjson.String {
		return v
	}
	if inner := gjson.Parse(v.Str); inner.Type == gjson.JSON && wellFormed(v.Str) {
		return inner
	}
	return v
}
