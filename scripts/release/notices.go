package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A notice is all that must be said of one component.
type notice struct {
	title    string
	licences []string
	remarks  []string
	texts    []file
}

func noticeFor(c component, known moduleFacts) (notice, error) {
	n := notice{title: c.name + " " + c.version}
	own, err := licenceFiles(c)
	if err != nil {
		return n, err
	}
	if n.licences, err = identify(own); err != nil {
		return n, err
	}
	if err := known.check(c); err != nil {
		return n, err
	}
	gathered, err := known.files()
	if err != nil {
		return n, err
	}
	inSource, err := licenceComments(c)
	if err != nil {
		return n, err
	}
	for i, f := range inSource {
		if match := restrictive.FindString(words(string(f.data))); match != "" && !known.headers {
			return n, fmt.Errorf("a comment in %s says %q, which cannot ship under MIT; drop the module", f.name, match)
		}
		inSource[i].name = "a comment in " + f.name
	}
	n.texts = slices.Concat(own, gathered, inSource)
	if known.remark != "" {
		n.remarks = append(n.remarks, known.remark)
	}
	if slices.Contains(n.licences, mpl) { // its section 3.2
		n.remarks = append(n.remarks, fmt.Sprintf(
			"Used unmodified. Its source is available under the MPL-2.0: go mod download -json %s@%s", c.name, c.version))
	}
	return n, nil
}

// noticesFile lists the components, and then gives their texts. It reports
// every component that cannot ship.
func noticesFile(t target, components []component) (file, error) {
	var notices []notice
	var refused []error
	for _, c := range components {
		n, err := noticeFor(c, knownModules[c.name])
		if err != nil {
			refused = append(refused, fmt.Errorf("%s: %w", n.title, err))
		}
		notices = append(notices, n)
	}
	if err := errors.Join(refused...); err != nil {
		return file{}, err
	}

	var b bytes.Buffer
	fmt.Fprintf(&b, "killchain for %s contains the software below. Its own licence is in LICENSE.\n\n", t)
	for _, n := range notices {
		fmt.Fprintf(&b, "  %s (%s)\n", n.title, strings.Join(n.licences, ", "))
	}
	rule := strings.Repeat("=", 100)
	for _, n := range notices {
		fmt.Fprintf(&b, "\n%s\n%s\n%[1]s\n", rule, n.title)
		for _, remark := range n.remarks {
			fmt.Fprintf(&b, "\n%s\n", remark)
		}
		for _, f := range n.texts {
			fmt.Fprintf(&b, "\n---- %s ----\n\n%s\n", f.name, bytes.TrimRight(f.data, "\r\n"))
		}
	}
	return file{name: "THIRD_PARTY_NOTICES.txt", data: b.Bytes()}, nil
}
