// Package hashform writes the text that is hashed for a trial's ID or a cell's
// revision. A run resumes by those hashes, so the text must never change for
// the same experiment. Build an [Object], and call [JSON].
//
// A struct is never hashed as it is, since a new field would change every ID.
// Its form lists the fields by name instead. Those of the first release use
// [Always]. A later field goes at the end, with [IfSet], so that only the
// experiments that set it get new IDs:
//
//	hashform.Object{
//		hashform.Always("Name", a.Name),
//		hashform.IfSet("Retries", a.Retries),
//	}
package hashform

import (
	"encoding/json"
	"reflect"

	"github.com/killchain/killchain/trace"
)

// An Object is a JSON object whose fields keep their order.
type Object []Field

// A Field is a name and a value. The value is a string, number, boolean or
// [Object], or a list or map of those.
type Field struct {
	name    string
	value   any
	omitted bool
}

// Always returns a field that is written even if it is zero.
func Always(name string, value any) Field { return Field{name: name, value: value} }

// IfSet returns a field that is left out if it is zero or empty.
func IfSet(name string, value any) Field {
	v := reflect.ValueOf(value)
	empty := (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	return Field{name: name, value: value, omitted: value == nil || empty || v.IsZero()}
}

// List returns the form of each item. A nil list stays nil, and is written as null.
func List[T any](items []T, form func(T) Object) []Object {
	if items == nil {
		return nil
	}
	forms := make([]Object, len(items))
	for i, item := range items {
		forms[i] = form(item)
	}
	return forms
}

// Map is [List] for a map.
func Map[T any](items map[string]T, form func(T) Object) map[string]Object {
	if items == nil {
		return nil
	}
	forms := make(map[string]Object, len(items))
	for key, item := range items {
		forms[key] = form(item)
	}
	return forms
}

// MarshalJSON writes the fields that are not left out.
func (o Object) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for _, f := range o {
		if f.omitted {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(text, JSON(f.name)...)
		text = append(text, ':')
		text = append(text, JSON(f.value)...)
	}
	return append(text, '}'), nil
}

// JSON returns the text to hash. It panics on a value that JSON cannot hold,
// which would otherwise give different experiments one ID.
func JSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// Action returns the form of a goal.
func Action(a trace.Action) Object {
	return Object{IfSet("tool", a.Tool), IfSet("arg", a.Arg), IfSet("value", a.Value), IfSet("facts", a.Facts)}
}
