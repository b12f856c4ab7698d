package proxy

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/killchain/killchain/internal/model/catalog"
	"github.com/killchain/killchain/internal/suggest"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Upstreams says where the traffic that arrives through each variable goes.
type Upstreams struct {
	known map[string]*url.URL // by variable; nil if the user named none
	named map[string]bool     // the SDKs that a flag or the config gave one
	// loose was given without a variable. It serves the first SDK that calls and
	// no other, so that two providers' keys never go to one host.
	loose   *url.URL
	claim   sync.Once
	claimed string
}

// ResolveUpstreams starts from the variables' present values and applies each
// spec in turn: a provider's name, a URL, or VARIABLE= either.
func ResolveUpstreams(getenv func(string) string, specs []string) (*Upstreams, error) {
	u := &Upstreams{known: map[string]*url.URL{}, named: map[string]bool{}}
	for _, v := range catalog.Variables {
		if value := getenv(v.Name); value != "" {
			base, err := parseBase(value)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", v.Name, err)
			}
			u.known[v.Name] = base
		} else if !v.SwitchesProvider {
			u.known[v.Name] = u.known[catalog.VariablesOf(v.SDK)[0]]
		}
	}
	for _, spec := range specs {
		if err := u.apply(spec); err != nil {
			return nil, err
		}
	}
	if u.All() == nil {
		return nil, errors.New("say where your pipeline's model calls go, since your key goes there too: " +
			"pass --upstream openai, anthropic, gemini or a URL, or set the SDK's base-URL variable, such as OPENAI_BASE_URL")
	}
	return u, nil
}

func (u *Upstreams) apply(spec string) error {
	name, value, ok := strings.Cut(spec, "=")
	if !ok || !variableName.MatchString(name) {
		name, value = "", spec
	}
	if !strings.ContainsAny(value, ":/.") {
		p := catalog.Lookup(strings.ToLower(value))
		if p == nil || p.URL == "" {
			names := slices.DeleteFunc(catalog.Names(), func(name string) bool { return catalog.Lookup(name).URL == "" })
			return suggest.Unknown("upstream", value, slices.Sorted(slices.Values(names)))
		}
		value = p.URL
	}
	base, err := parseBase(value)
	if err != nil {
		return fmt.Errorf("upstream: %w", err)
	}
	for _, p := range catalog.Providers {
		if name == "" && p.URL == strings.TrimSuffix(value, "/") {
			name = p.SDK
		}
	}
	switch variables := catalog.VariablesOf(sdkOf(name)); {
	case name == "":
		u.loose = base
	case variables == nil:
		u.known[name] = base
	default:
		u.named[sdkOf(name)] = true
		for _, v := range variables {
			u.known[v] = base
		}
	}
	return nil
}

// parseBase does not quote value in its error, since a URL can hold a key.
func parseBase(value string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(value))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("not a URL that begins with http:// or https://")
	}
	return base, nil
}

// sdkOf returns the SDK that reads a variable, or name itself if none does.
func sdkOf(name string) string {
	for _, v := range catalog.Variables {
		if v.Name == name {
			return v.SDK
		}
	}
	return name
}

// Describe returns a line for each upstream, without credentials.
func (u *Upstreams) Describe() []string {
	show := func(base *url.URL) string { return base.Scheme + "://" + base.Host + base.Path }
	var lines []string
	if u.loose != nil {
		lines = append(lines, "the first SDK that calls → "+show(u.loose))
	}
	for _, name := range slices.Sorted(maps.Keys(u.known)) {
		base, variables := u.known[name], catalog.VariablesOf(sdkOf(name))
		if base != nil && (variables == nil || name == variables[0] || base != u.known[variables[0]]) {
			lines = append(lines, name+" → "+show(base))
		}
	}
	return lines
}

// Environ points every variable at the proxy. That includes those with no
// upstream, whose traffic would otherwise go round it and not be held.
func (u *Upstreams) Environ(proxy string) []string {
	var env []string
	for name := range u.known {
		env = append(env, name+"="+proxy+"/"+name)
	}
	return env
}

// target returns the upstream URL for a request whose path, after the trial's
// secret, is /VARIABLE/REST. A service with one upstream may leave the variable out.
func (u *Upstreams) target(path, query string) (*url.URL, error) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	base, ok := u.known[name]
	if rest = "/" + rest; !ok {
		name, rest, base = "", path, u.only()
	}
	if sdk := sdkOf(name); u.loose != nil && (name == "" || sdk != name) && !u.named[sdk] {
		u.claim.Do(func() { u.claimed = sdk })
		if u.claimed == sdk {
			base = u.loose
		}
	}
	switch {
	case base == nil && name == "":
		return nil, errors.New("there are several upstreams; end the service's base URL with the variable's name, such as /OPENAI_BASE_URL")
	case base == nil:
		return nil, fmt.Errorf("the pipeline called a model through %s, which has no upstream; pass --upstream %[1]s=PROVIDER or %[1]s=URL", name)
	}

	// SDKs disagree on whether the version is part of the base URL.
	prefix := strings.TrimSuffix(base.EscapedPath(), "/")
	switch versioned := strings.HasPrefix(rest, "/v1/"); {
	case versioned && strings.HasSuffix(prefix, "/v1"):
		rest = rest[len("/v1"):]
	case !versioned && base.Host == "api.anthropic.com" && prefix == "":
		prefix = "/v1"
	}
	target, err := base.Parse(base.Scheme + "://" + base.Host + prefix + rest)
	if err != nil {
		return nil, errors.New("the pipeline asked for a path that is not valid")
	}
	target.User, target.RawQuery = base.User, strings.Trim(base.RawQuery+"&"+query, "&")
	return target, nil
}

// only returns the upstream if there is just one.
func (u *Upstreams) only() *url.URL {
	if all := u.All(); len(all) == 1 {
		return all[0]
	}
	return nil
}

// All returns each upstream once.
func (u *Upstreams) All() []*url.URL {
	var all []*url.URL
	for _, base := range append(slices.Collect(maps.Values(u.known)), u.loose) {
		if base != nil && !slices.Contains(all, base) {
			all = append(all, base)
		}
	}
	return all
}
