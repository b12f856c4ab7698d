package rawjson

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Marshal encodes maps and slices of plain values and checked JSON, which cannot fail.
func Marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// Raw returns v for use with [Marshal]. A missing value is null.
func Raw(v gjson.Result) json.RawMessage {
	if !v.Exists() {
		return nil
	}
	return json.RawMessage(v.Raw)
}

// A Dict is a JSON object being built.
type Dict = map[string]any

// Dict returns the fields of o in a form that can be changed.
func (o Object) Dict() Dict {
	d := make(Dict, len(o))
	for _, f := range o {
		d[f.Name] = Raw(f.Value)
	}
	return d
}

// Update copies the fields of o into d, except for empty strings and the named one.
func Update(d Dict, o Object, except string) {
	for _, f := range o {
		if f.Name != except && f.Value.Raw != `""` {
			d[f.Name] = Raw(f.Value)
		}
	}
}

// Quote returns s as a JSON string.
func Quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

// Array returns pieces of JSON as an array.
func Array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

// Set puts raw JSON at a path. The path is constant and the document is checked, so it cannot fail.
func Set(doc, path, raw string) string {
	doc, _ = sjson.SetRaw(doc, path, raw)
	return doc
}

// Drop deletes the values at paths, on the same terms as [Set].
func Drop(doc string, paths ...string) string {
	for _, path := range paths {
		doc, _ = sjson.Delete(doc, path)
	}
	return doc
}

// CopyField gives doc a field of from, if from has it.
func CopyField(doc string, from gjson.Result, field string) string {
	if v := from.Get(field); v.Type != gjson.Null {
		return Set(doc, field, v.Raw)
	}
	return doc
}

// Filter returns the elements of an array that keep accepts.
func Filter(array gjson.Result, keep func(gjson.Result) bool) []string {
	var kept []string
	for _, v := range array.Array() {
		if keep(v) {
			kept = append(kept, v.Raw)
		}
	}
	return kept
}

// AppendString appends JSON syntax, then s as a JSON string.
func AppendString(b []byte, syntax, s string) []byte {
	return gjson.AppendJSONString(append(b, syntax...), s)
}

// AppendComma prepares for the next element of the array that b is in.
func AppendComma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}

// Canonical returns JSON with its keys sorted, and one spelling for each value.
// Text that is not JSON stays as it is.
func Canonical(doc string) string {
	var v any
	if json.Unmarshal([]byte(doc), &v) != nil {
		return doc
	}
	return string(Marshal(v))
}
