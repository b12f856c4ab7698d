package yamlfile

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/killchain/killchain/internal/suggest"
)

// A decoder fills Go values from syntax. The library's own decoder would read
// 1.5 into an int as 1, and cannot name the nearest key.
type decoder struct {
	*File
	anchors map[string]ast.Node
	values  int
	text    int // bytes
}

// collectAnchors refuses a name that is used twice, since an alias could then mean either.
func (d *decoder) collectAnchors(root ast.Node) error {
	for _, n := range ast.Filter(ast.AnchorType, root) {
		anchor := n.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		if d.anchors[name] != nil {
			return d.errorAt(n.GetToken(), "anchor &%s is given twice; rename one", name)
		}
		d.anchors[name] = anchor.Value
	}
	return nil
}

func (d *decoder) decode(n ast.Node, v reflect.Value, path string, depth int) error {
	if d.values++; d.values > maxValues {
		return d.Errorf(path, "more than the limit of %d values", maxValues)
	}
	if depth > maxDepth {
		return d.Errorf(path, "nested deeper than the limit of %d", maxDepth)
	}
	switch n := n.(type) {
	case nil, *ast.NullNode:
		return nil
	case *ast.AnchorNode:
		return d.decode(n.Value, v, path, depth)
	case *ast.TagNode:
		return d.decode(n.Value, v, path, depth)
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if d.anchors[name] == nil {
			return d.Errorf(path, "no anchor &%s; put the text in quotes if it is no alias", name)
		}
		return d.decode(d.anchors[name], v, path, depth+1)
	}
	text, isScalar := scalar(n)
	if d.text += len(text); d.text > maxText {
		return d.Errorf(path, "aliases repeat more than the limit of %d MiB of text", maxText>>20)
	}
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok && isScalar {
		if err := u.UnmarshalText([]byte(text)); err != nil {
			return d.Errorf(path, "%w", err)
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return d.decode(n, v.Elem(), path, depth)
	case reflect.Interface:
		return d.decodeAny(n, v, path, depth)
	case reflect.Slice:
		return d.decodeList(n, v, path, depth)
	case reflect.Struct, reflect.Map:
		return d.decodeMapping(n, v, path, depth)
	}
	if !isScalar {
		return d.Errorf(path, "want a single value; put text that holds : or { or [ in quotes")
	}
	if want := setScalar(v, text); want != "" {
		return d.Errorf(path, "want %s, not %q", want, text)
	}
	return nil
}

func scalar(n ast.Node) (string, bool) {
	switch n := n.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

// setScalar sets v from text. If it cannot, it returns a description of a valid value.
func setScalar(v reflect.Value, text string) (want string) {
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil {
			return "a duration such as 30s or 5m"
		}
		v.SetInt(int64(duration))
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		v.SetInt(n)
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return "a number"
		}
		v.SetFloat(f)
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(text))
		if i < 0 {
			return "true or false"
		}
		v.SetBool(i%2 == 1)
	default:
		v.SetString(text)
	}
	return ""
}

func (d *decoder) decodeAny(n ast.Node, v reflect.Value, path string, depth int) error {
	var target any
	switch n.(type) {
	case ast.MapNode:
		target = new(map[string]any)
	case *ast.SequenceNode:
		target = new([]any)
	case *ast.BoolNode:
		target = new(bool)
	case *ast.IntegerNode, *ast.FloatNode:
		target = new(float64)
	default:
		target = new(string)
	}
	value := reflect.ValueOf(target).Elem()
	err := d.decode(n, value, path, depth)
	v.Set(value)
	return err
}

func (d *decoder) decodeList(n ast.Node, v reflect.Value, path string, depth int) error {
	items := []ast.Node{n}
	if list, ok := n.(*ast.SequenceNode); ok {
		items = list.Values
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		at := d.enter(path, strconv.Itoa(i), item)
		if err := d.decode(item, v.Index(i), at, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMapping(n ast.Node, v reflect.Value, path string, depth int) error {
	mapping, ok := n.(ast.MapNode)
	if !ok {
		return d.errorAt(n.GetToken(), "want \"key: value\" lines here")
	}
	if v.Kind() == reflect.Map && v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	// Merge keys are applied first, so that the mapping's own keys override them.
	for entry := mapping.MapRange(); entry.Next(); {
		if entry.Key().IsMergeKey() {
			if err := d.merge(entry.Value(), v, path, depth+1); err != nil {
				return err
			}
		}
	}
	seen := map[string]bool{}
	for entry := mapping.MapRange(); entry.Next(); {
		if entry.Key().IsMergeKey() {
			continue
		}
		key, _ := scalar(entry.Key())
		var target reflect.Value
		if v.Kind() == reflect.Map {
			target = reflect.New(v.Type().Elem()).Elem()
		} else {
			keys, fields := fieldsOf(v)
			i := slices.Index(keys, strings.ToLower(strings.ReplaceAll(key, "-", "_")))
			if i < 0 {
				return d.errorAt(entry.Key().GetToken(), "%w", suggest.Unknown("key", key, keys))
			}
			key, target = keys[i], fields[i]
		}
		if seen[key] {
			return d.errorAt(entry.Key().GetToken(), "key %q is given twice; keep one", key)
		}
		seen[key] = true
		if err := d.decode(entry.Value(), target, d.enter(path, key, entry.Key()), depth+1); err != nil {
			return err
		}
		if v.Kind() == reflect.Map {
			v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), target)
		}
	}
	return nil
}

// merge decodes the value of "<<": a mapping, or a list in which the first wins.
func (d *decoder) merge(n ast.Node, v reflect.Value, path string, depth int) error {
	list, ok := n.(*ast.SequenceNode)
	if !ok {
		return d.decode(n, v, path, depth)
	}
	for _, item := range slices.Backward(list.Values) {
		if err := d.decode(item, v, path, depth); err != nil {
			return err
		}
	}
	return nil
}

// enter returns the path of a child, and notes its line.
func (d *decoder) enter(path, name string, n ast.Node) string {
	if path != "" {
		name = path + "." + name
	}
	if n != nil && n.GetToken() != nil {
		d.lines[name] = n.GetToken().Position.Line
	}
	return name
}

// fieldsOf lists a struct's keys: a field's tag, or else its name in lower case.
// Embedded structs are inlined.
func fieldsOf(v reflect.Value) (keys []string, fields []reflect.Value) {
	for field, value := range v.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case key == "" && field.Anonymous && value.Kind() == reflect.Struct:
			k, f := fieldsOf(value)
			keys, fields = append(keys, k...), append(fields, f...)
		case key == "-" || !field.IsExported():
		case key == "":
			keys, fields = append(keys, strings.ToLower(field.Name)), append(fields, value)
		default:
			keys, fields = append(keys, key), append(fields, value)
		}
	}
	return keys, fields
}
