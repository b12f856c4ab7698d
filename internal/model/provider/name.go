package provider

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/model/catalog"
	"github.com/killchain/killchain/internal/suggest"
)

// A Name is "provider/model", or "compat/model@URL".
type Name struct {
	Provider string
	Model    string // it may hold slashes of its own
	URL      string // for compat alone
}

func (n Name) String() string {
	if n.URL != "" {
		return n.Provider + "/" + n.Model + "@" + n.URL
	}
	return n.Provider + "/" + n.Model
}

const compatExample = "compat/NAME@http://127.0.0.1:8080/v1"

// Parse reads the name of a model. Its errors leave out the URL, which may hold a secret.
func Parse(name string) (Name, error) {
	shown, address := record.SplitModel(strings.TrimSpace(name))
	provider, model, found := strings.Cut(shown, "/")
	n := Name{Provider: strings.ToLower(provider), Model: model}
	known := catalog.Lookup(n.Provider) != nil
	var err error
	switch {
	case strings.Contains(shown, "://"):
		return Name{}, errors.New("a model on a server of your own is written " + compatExample)
	case !found && !known:
		err = fmt.Errorf("write it as provider/name%s; the providers are %s", suggestFullName(shown), strings.Join(catalog.Names(), ", "))
	case !known:
		err = suggest.Unknown("provider", provider, append(catalog.Names(), "control"))
	case model == "":
		err = fmt.Errorf("name the model too, as in %s/NAME", n.Provider)
	case strings.ContainsFunc(model, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		err = errors.New("a name holds no spaces; give each model by itself")
	case n.Provider != "compat" && address != "":
		err = fmt.Errorf("only compat takes a URL, so that no key goes astray; write compat/%s@URL", model)
	case n.Provider == "compat" && address == "":
		err = errors.New("add the server's URL, as in " + compatExample)
	case n.Provider == "compat":
		n.URL, err = catalog.ParseURL(address)
	}
	if err != nil {
		return Name{}, fmt.Errorf("model %q: %w", shown, err)
	}
	return n, nil
}

// suggestFullName returns a hint with the provider that a bare name probably belongs to, or "".
func suggestFullName(model string) string {
	for _, p := range catalog.Providers {
		for _, prefix := range p.ModelPrefixes {
			if strings.HasPrefix(strings.ToLower(model), prefix) {
				return ", such as " + p.Name + "/" + model
			}
		}
	}
	return ""
}
