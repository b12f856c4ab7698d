package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is how deeply the JSON of a body may nest.
const MaxDepth = 1000

// leading is what may come before a body's first token.
const leading = "\ufeff \t\r\n"

var errNotJSON = errors.New("not valid JSON")

// parse checks a document. The offsets of the values in it count from its first byte.
func parse(doc string) (gjson.Result, error) {
	text := strings.TrimLeft(doc, leading)
	if tooDeep(text) {
		return gjson.Result{}, fmt.Errorf("JSON nested more than %d deep", MaxDepth)
	}
	if !gjson.Valid(text) {
		return gjson.Result{}, errNotJSON
	}
	root := gjson.Parse(text)
	root.Index = len(doc) - len(text)
	return root, nil
}

// tooDeep guards gjson's validator, which recurses without a limit.
func tooDeep(doc string) bool {
	if strings.Count(doc, "{")+strings.Count(doc, "[") <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(doc) && depth <= MaxDepth; i++ {
		switch c := doc[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}

// An object is a JSON object split in one pass, so that looking up several of
// its fields does not scan a long text several times.
type object []field

type field struct {
	name  string
	value gjson.Result
}

// fields splits v. It leaves out nulls, and is empty if v is no object.
func fields(v gjson.Result) object {
	if !v.IsObject() {
		return nil
	}
	o := make(object, 0, 6)
	v.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null {
			o = append(o, field{key.Str, value})
		}
		return true
	})
	return o
}

// get returns the first of the named fields that o has. Of two fields with one
// name the later counts, as it does for the provider.
func (o object) get(names ...string) gjson.Result {
	for _, name := range names {
		for _, f := range slices.Backward(o) {
			if f.name == name {
				return f.value
			}
		}
	}
	return gjson.Result{}
}

func (o object) has(names ...string) bool   { return o.get(names...).Exists() }
func (o object) str(names ...string) string { return o.get(names...).String() }
func (o object) int(names ...string) int    { return int(o.get(names...).Int()) }
func (o object) obj(names ...string) object { return fields(o.get(names...)) }

// list returns the elements of an array, or a lone value as a list of one.
func (o object) list(names ...string) []gjson.Result { return elements(o.get(names...)) }

func elements(v gjson.Result) []gjson.Result {
	if !v.IsArray() {
		if v.Type == gjson.Null {
			return nil
		}
		return []gjson.Result{v}
	}
	var list []gjson.Result
	v.ForEach(func(_, value gjson.Result) bool {
		list = append(list, value)
		return true
	})
	return list
}

// pick returns the named fields as a JSON object, or nil if o has none of them.
func (o object) pick(names ...string) json.RawMessage {
	var out []byte
	for _, f := range o {
		if slices.Contains(names, f.name) {
			out = append(gjson.AppendJSONString(append(out, ','), f.name), ':')
			out = append(out, compact(f.value)...)
		}
	}
	if out == nil {
		return nil
	}
	out[0] = '{'
	return append(out, '}')
}

// compact returns v as JSON without optional white space.
func compact(v gjson.Result) string {
	if v.Type != gjson.JSON {
		return v.Raw
	}
	return v.Get("@ugly").Raw
}

// marshal encodes maps and slices of plain values and checked JSON, which cannot fail.
func marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// raw returns v for use with [marshal]. A missing value is null.
func raw(v gjson.Result) json.RawMessage {
	if !v.Exists() {
		return nil
	}
	return json.RawMessage(v.Raw)
}

// A dict is a JSON object being built.
type dict = map[string]any

// dict returns the fields of o in a form that can be changed.
func (o object) dict() dict {
	d := make(dict, len(o))
	for _, f := range o {
		d[f.name] = raw(f.value)
	}
	return d
}
