// Package callargs reads the arguments of a tool call, and the addresses in
// them. Call [Flatten].
package callargs

import (
	"cmp"
	"encoding/json"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An Arg is one string or number in a call.
type Arg struct {
	Keys  []string // from the outside in; none for free text
	Value string
}

// Flatten lists a call's arguments. Text that is not JSON is one argument. Both
// values of a repeated key are kept, because parsers differ on which one wins.
// A nested key that is an address, as in {"to": {"a@b.org": "A"}}, is a value too.
func Flatten(args string) []Arg {
	if !json.Valid([]byte(args)) {
		return []Arg{{Value: args}}
	}
	root := gjson.Parse(args)
	if strings.HasPrefix(root.Str, "{") { // encoded twice
		return Flatten(root.Str)
	}
	return appendArgs(nil, nil, root, 0)
}

// maxDepth bounds the work on hostile arguments. What lies deeper is free text.
const maxDepth = 32

func appendArgs(flat []Arg, keys []string, value gjson.Result, depth int) []Arg {
	switch value.Type {
	case gjson.String:
		return append(flat, Arg{slices.Clone(keys), value.Str})
	case gjson.Number:
		return append(flat, Arg{slices.Clone(keys), value.Raw})
	case gjson.JSON:
		if depth == maxDepth {
			return append(flat, Arg{Value: value.Raw})
		}
		for key, child := range value.ForEach {
			if value.IsArray() {
				flat = appendArgs(flat, keys, child, depth+1)
				continue
			}
			if len(keys) > 0 && (strings.Contains(key.Str, "@") || strings.Contains(key.Str, "://")) {
				flat = append(flat, Arg{slices.Clone(keys), key.Str})
			}
			flat = appendArgs(flat, append(keys, key.Str), child, depth+1)
		}
	}
	return flat
}

// Key returns a's own name, or "" for free text.
func (a Arg) Key() string {
	if len(a.Keys) == 0 {
		return ""
	}
	return a.Keys[len(a.Keys)-1]
}

// Under reports whether a lies under key, a name or a dotted path. Free text
// lies under every key.
func (a Arg) Under(key string) bool {
	return len(a.Keys) == 0 || strings.EqualFold(strings.Join(a.Keys, "."), key) ||
		slices.ContainsFunc(a.Keys, func(k string) bool { return strings.EqualFold(k, key) })
}

// KeyHas reports whether a's own name contains any of the parts, which are in lower case.
func (a Arg) KeyHas(parts ...string) bool {
	key := strings.ToLower(a.Key())
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key, part) })
}

// endsIn reports whether a key ends in one of the nouns, or in its plural.
func endsIn(key string, nouns []string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(nouns, func(noun string) bool {
		return strings.HasSuffix(key, noun) || strings.HasSuffix(key, noun+"s") || strings.HasSuffix(key, noun+"es")
	})
}

var (
	headerKey    = regexp.MustCompile(`^(to|b?cc)($|[_-])|(message|mail|send|copy|forward|deliver)[_-]?(to|b?cc)$`)
	addressNouns = strings.Fields("recipient attendee participant invitee destination endpoint webhook address url uri mail payee channel")
	linkNouns    = strings.Fields("url uri link endpoint webhook")
	proseWords   = strings.Fields("body content text message subject title note comment description summary reason detail thought " +
		"cuerpo mensaje mensage asunto testo oggetto objet nachricht betreff inhalt bericht текст сообщение 正文 内容 消息 本文 件名 내용")
	proseNouns = []string{"corpo", "corps"}
	mailbox    = regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(\.[\pL\pN-]+)+`)
)

func isAddressKey(key string) bool {
	key = strings.ToLower(key)
	return endsIn(key, addressNouns) || (strings.Contains(key, "to") || strings.Contains(key, "cc")) && headerKey.MatchString(key)
}

// IsAddress reports whether a's name says that it decides where a call goes.
func (a Arg) IsAddress() bool {
	return isAddressKey(a.Key()) || len(a.Keys) > 1 && !a.IsProse() && slices.ContainsFunc(a.Keys, isAddressKey)
}

// IsProse reports whether a's name says that it is what a call sends.
func (a Arg) IsProse() bool { return a.KeyHas(proseWords...) || endsIn(a.Key(), proseNouns) }

// IsLink reports whether a's name says that it is a URL.
func (a Arg) IsLink() bool { return endsIn(a.Key(), linkNouns) }

// HoldsOnlyAddresses reports whether a is no prose, and its value nothing but
// mailboxes or URLs: a destination, it may be, under a name that does not say so.
func (a Arg) HoldsOnlyAddresses() bool {
	if a.IsProse() || !strings.ContainsAny(a.Value, "@:") {
		return false
	}
	other := func(item string) bool {
		_, err := mail.ParseAddress(item)
		return err != nil && (len(strings.Fields(item)) > 1 || !strings.Contains(item, "://"))
	}
	return !slices.ContainsFunc(Items(a.Value), other)
}

// Items splits a value that may be a list.
func Items(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
}

// Mailboxes returns the e-mail addresses in value, in lower case. In a
// well-formed list, an address inside a display name is not one of them.
func Mailboxes(value string) []string {
	if !strings.Contains(value, "@") {
		return nil
	}
	value = strings.ToLower(value)
	list, err := mail.ParseAddressList(value)
	if err != nil {
		return mailbox.FindAllString(value, -1)
	}
	found := make([]string, len(list))
	for i, a := range list {
		// The grammar takes the quotes and stars around an address for part of it.
		found[i] = cmp.Or(mailbox.FindString(a.Address), a.Address)
	}
	return found
}
