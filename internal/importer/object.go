package importer

import "github.com/tidwall/gjson"

// An object is the fields of a JSON object, found in one pass. Unlike a gjson
// path, a key is taken literally, dots and all.
type object []field

type field struct {
	key   string
	value gjson.Result
}

// fields returns nil if v is not an object.
func fields(v gjson.Result) object {
	if !v.IsObject() {
		return nil
	}
	// Nearly all objects fit on the stack, and then take one allocation of their own size.
	var (
		first [16]field
		rest  object
		n     int
	)
	v.ForEach(func(key, value gjson.Result) bool {
		if n < len(first) {
			first[n] = field{key.Str, value}
			n++
		} else {
			rest = append(rest, field{key.Str, value})
		}
		return true
	})
	return append(append(make(object, 0, n+len(rest)), first[:n]...), rest...)
}

// get returns the value of the first of the keys that is there and not null.
func (o object) get(keys ...string) gjson.Result {
	for _, key := range keys {
		for i := range o {
			if o[i].key == key && o[i].value.Type != gjson.Null {
				return o[i].value
			}
		}
	}
	return gjson.Result{}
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
