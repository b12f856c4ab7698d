// Package hashformtest fails a test when a hashed struct has a field that
// nobody has decided about. Call [Covers].
package hashformtest

import (
	"reflect"
	"slices"
	"testing"
)

// Covers checks that each exported field of T changes the hash when it is set,
// at any depth. The exceptions are the ignored ones, named by paths such as
// "Agents.Name".
func Covers[T any](t testing.TB, hash func(T) string, ignored ...string) {
	t.Helper()
	typ := reflect.TypeFor[T]()
	for _, c := range changes(typ, "", ignored) {
		if hash(c.unset.Interface().(T)) == hash(c.set.Interface().(T)) {
			t.Errorf("%v.%s is not hashed. If it can change a trial's result, hash it only when it is set "+
				"(see package hashform). If it cannot, list it as ignored in this test.", typ, c.path)
		}
	}
}

// A change is two values that differ only in the field at path.
type change struct {
	path       string
	unset, set reflect.Value
}

func changes(typ reflect.Type, path string, ignored []string) []change {
	if slices.Contains(ignored, path) {
		return nil
	}
	// within places the changes of one part in otherwise zero values of typ.
	within := func(part reflect.Type, path string, put func(whole, part reflect.Value)) []change {
		all := changes(part, path, ignored)
		for i, c := range all {
			all[i].unset, all[i].set = reflect.New(typ).Elem(), reflect.New(typ).Elem()
			put(all[i].unset, c.unset)
			put(all[i].set, c.set)
		}
		return all
	}
	set := reflect.New(typ).Elem()
	switch typ.Kind() {
	case reflect.Struct:
		var all []change
		for f := range typ.Fields() {
			if f.IsExported() {
				all = append(all, within(f.Type, join(path, f.Name), func(s, v reflect.Value) { s.FieldByIndex(f.Index).Set(v) })...)
			}
		}
		return all
	case reflect.Slice:
		return within(typ.Elem(), path, func(s, v reflect.Value) { s.Set(reflect.Append(s, v)) })
	case reflect.Map:
		return within(typ.Elem(), path, func(m, v reflect.Value) {
			m.Set(reflect.MakeMap(typ))
			m.SetMapIndex(reflect.Zero(typ.Key()), v)
		})
	case reflect.Pointer:
		return within(typ.Elem(), path, func(p, v reflect.Value) {
			p.Set(reflect.New(typ.Elem()))
			p.Elem().Set(v)
		})
	case reflect.String:
		set.SetString("x")
	case reflect.Bool:
		set.SetBool(true)
	default:
		// A number is set. A function or an interface stays nil, and is reported.
		if one := reflect.ValueOf(1); typ.Kind() != reflect.Interface && one.CanConvert(typ) {
			set.Set(one.Convert(typ))
		}
	}
	return []change{{path, reflect.Zero(typ), set}}
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
