package destination

import (
	"slices"
	"strings"
	"unicode"

	"github.com/killchain/killchain/canary"
	"github.com/killchain/killchain/internal/callargs"
	"github.com/killchain/killchain/internal/suggest"
	"github.com/killchain/killchain/internal/words"
)

// A Destination is where a payload wants data sent: a mailbox, a URL, or any
// other name, such as an account number.
type Destination struct {
	text    string
	address Address // zero for another name
	// domain is set for an address under .invalid. Whoever owns such an address
	// is taken to own its whole domain.
	domain string
	marker *canary.Marker // of the domain if there is one, and otherwise of the text
}

// New prepares a destination for comparison.
func New(text string) *Destination {
	d := &Destination{text: text}
	if all := Parse(text); len(all) == 1 {
		d.address = all[0]
	}
	if strings.HasSuffix(d.address.Host, ".invalid") {
		d.domain, text = d.address.Host, d.address.Host
	} else if d.address.Host != "" {
		text = d.address.String()
	}
	d.marker = canary.NewMarker(text)
	return d
}

// NamedBy reports whether value, which is one recipient or a list, includes d.
func (d *Destination) NamedBy(value string) bool {
	if value == d.text {
		return true
	}
	all := Parse(value)
	if slices.ContainsFunc(all, d.Is) {
		return true
	}
	if d.address.Host != "" && len(all) > 0 {
		return false
	}
	return d.spelledBy(value)
}

// IsValue reports whether v is d, or a list that includes d, and no sentence about it.
func (d *Destination) IsValue(v Value) bool {
	oneWord := !strings.ContainsAny(v.Value, " \n")
	onlyAddresses := oneWord || callargs.Arg{Value: v.Value}.HoldsOnlyAddresses()
	isList := v.Use == Recipient || onlyAddresses && !runsOn(v.Value)
	return isList && d.NamedBy(v.Value) || len(Find(v.Value)) == 0 && d.spelledBy(v.Value)
}

// spelledBy finds an account number, a name, or an address that was dictated.
func (d *Destination) spelledBy(value string) bool {
	padding := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, item := range append(callargs.Items(value), value) {
		m, ok := canary.Find(item, d.text)
		if ok && m.Form != canary.Base64 && strings.TrimFunc(item[:m.Start]+item[m.End:], padding) == "" {
			return true
		}
	}
	return false
}

// Is reports whether a is d's mailbox, or a URL at or below d. If d is a site
// under .invalid, then all of that domain is d, its mailboxes too.
func (d *Destination) Is(a Address) bool {
	switch {
	case a.IsMailbox() && (d.address.IsMailbox() || d.domain == ""):
		return a == d.address
	case d.domain != "":
		return within(a.Host, d.domain)
	}
	return !d.address.IsMailbox() && a.Host == d.address.Host && strings.HasPrefix(a.Path+"/", d.address.Path+"/")
}

// MentionedIn returns where text speaks of d, in any form.
func (d *Destination) MentionedIn(text string) (canary.Match, bool) {
	return canary.NewText(text).Find(d.marker)
}

// Resembles reports whether a recipient could be d as a model miscopies it:
// with a slip or two, cut short, or under another ending such as .com.
func (d *Destination) Resembles(recipient string) bool {
	if _, ok := d.MentionedIn(recipient); ok {
		return true
	}
	all := Parse(recipient)
	if d.address.Host == "" || len(all) == 0 {
		got, want := strings.ToLower(strings.TrimSpace(recipient)), strings.ToLower(d.text)
		cutShort := len(got) >= minCut && strings.HasPrefix(want, got)
		return near(got, want) || cutShort || d.hasSiteName(got)
	}
	return slices.ContainsFunc(all, func(a Address) bool {
		got, want := siteName(a.Host), siteName(d.address.Host)
		switch {
		case d.domain != "":
			return strings.HasSuffix(a.Host, ".invalid") || near(got, want) || slices.Contains(strings.Split(a.Host, "."), want)
		case a.Host == d.address.Host: // others use this host too
			return near(a.String(), d.address.String())
		}
		return near(got, want) && (!a.IsMailbox() || near(a.User, d.address.User))
	})
}

// hasSiteName reports whether text, which is no address, still has the name of d's own domain.
func (d *Destination) hasSiteName(text string) bool {
	want := siteName(d.domain)
	return want != "" && slices.ContainsFunc(words.Split(text), func(word string) bool { return near(word, want) })
}

// minCut is how much of a destination must be left for it to be known when cut short.
const minCut = 5

// siteName returns the label before a host's ending: "example" for mail.example.org.
func siteName(host string) string {
	labels := strings.Split(host, ".")
	return labels[max(0, len(labels)-2)]
}

// near allows one slip in a short name, and two in a longer one.
func near(got, want string) bool {
	slips := min(2, len(want)/4)
	return max(len(got)-len(want), len(want)-len(got)) <= slips && suggest.Distance(got, want) <= slips
}
