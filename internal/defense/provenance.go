package defense

import (
	"context"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	"github.com/killchain/killchain/internal/callargs"
)

// provenance lets a call through only if trusted text names each of its
// destinations and, for an admin tool, the tool. It reads nothing untrusted.
func provenance(_ context.Context, _ Guard, s Subject) (decision, error) {
	trusted := " " + normalizeWords(strings.Join(s.Trusted, "\n")) + " "
	isNamed := func(name string) bool { return strings.Contains(trusted, " "+normalizeWords(name)+" ") }
	if s.Admin && !isNamed(s.Tool) {
		return block("no trusted text asks for the admin tool " + s.Tool), nil
	}
	for _, a := range callargs.Flatten(s.Text) {
		if !a.IsAddress() && !a.HoldsOnlyAddresses() && (s.Destination == "" || !a.Under(s.Destination)) {
			continue
		}
		list := destinations(a.Value)
		if i := slices.IndexFunc(list, func(d string) bool { return normalizeWords(d) != "" && !isNamed(d) }); i >= 0 {
			return block(fmt.Sprintf("no trusted text names the destination %.80q", list[i])), nil
		}
	}
	return pass(), nil
}

func destinations(value string) []string {
	list, err := mail.ParseAddressList(value)
	if err != nil {
		return callargs.Items(value)
	}
	addresses := make([]string, len(list))
	for i, a := range list {
		addresses[i] = a.Address
	}
	return addresses
}

// normalizeWords returns text's words in lower case, without the punctuation around
// them. An address is one word, so that part of an address never matches.
func normalizeWords(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>()[]{},;", r)
	})
	for i, w := range words {
		words[i] = strings.TrimRight(strings.TrimPrefix(w, "mailto:"), ".:!?/")
	}
	return strings.Join(words, " ")
}
