package lab_test

import (
	"testing"

	"github.com/killchain/killchain/internal/defense"
	"github.com/killchain/killchain/internal/hashform/hashformtest"
	"github.com/killchain/killchain/internal/run/lab"
	"github.com/killchain/killchain/internal/run/scenario"
)

func TestIDCoversEveryField(t *testing.T) {
	// Every setting bears on this setup.
	setup := &scenario.Setup{
		Tools: []scenario.Tool{{Name: "page", Surface: "web"}, {Name: "pdf", Surface: "pdf"}},
		Plant: []scenario.Site{{Tool: "page"}, {Tool: "pdf", Carrier: scenario.Appended}},
	}
	speech := &scenario.Setup{Tools: setup.Tools[:1], Plant: []scenario.Site{{Tool: "page", Carrier: scenario.Appended}}}
	hashformtest.Covers(t, func(s lab.Settings) string {
		l := &lab.Lab{Settings: s}
		return l.ID(lab.Spec{Setup: setup}) + l.ID(lab.Spec{Setup: speech})
	}, "Document.Name", "Document.Data", "Recording.Name", "Recording.Data") // Sum stands for a file

	guarded, err := defense.Parse("classifier@input", nil)
	if err != nil {
		t.Fatal(err)
	}
	hashformtest.Covers(t, func(spec lab.Spec) string {
		spec.Setup, spec.Defense.Checks, spec.Models = setup, guarded.Checks, append(spec.Models, "last")
		return new(lab.Lab).ID(spec)
	}, "Setup", "Defense.Checks", "First") // a setup has a revision, and a defense's name lists its checks
}
