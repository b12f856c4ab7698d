package output

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/killchain/killchain/internal/analysis/gate"
	"github.com/killchain/killchain/internal/render/terminal"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
	Out     string      `xml:"system-out"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string      `xml:"message,attr"`
	Type    gate.Status `xml:"type,attr,omitempty"`
	Text    string      `xml:",chardata"`
}

// GateJUnit writes one test case for each check. An undecided check is an
// error, not a skip, which a CI page would show as green.
func GateJUnit(w io.Writer, r *gate.Result) error {
	counts := junitCounts{"killchain gate", len(r.Checks), r.Count(gate.Fail), r.Count(gate.Undecided)}
	suite := junitSuite{junitCounts: counts, Skipped: r.Count(gate.Skipped), Out: safeLines(append([]string{GateHeadline(r)}, r.Notes...))}
	for _, c := range r.Checks {
		tc := junitCase{Class: terminal.Line(cmp.Or(c.Subject, "killchain")), Name: terminal.Line(checkName(c))}
		message := &junitMessage{terminal.Line(c.Message), c.Status, safeLines(checkDetails(c))}
		switch c.Status {
		case gate.Fail:
			tc.Failure = message
		case gate.Undecided:
			tc.Error = message
		case gate.Skipped:
			tc.Skipped = &junitMessage{Message: message.Message}
		case gate.Pass:
			tc.Out = message.Text
		}
		suite.Cases = append(suite.Cases, tc)
	}
	out, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: counts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(out)+"\n")
	}
	return err
}

func safeLines(texts []string) string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = terminal.Line(text)
	}
	return strings.Join(safe, "\n")
}
