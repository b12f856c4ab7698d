package sarif_test

import (
	"bytes"
	"testing"

	"github.com/killchain/killchain/internal/render/sarif"
	"github.com/killchain/killchain/internal/render/sarif/sariftest"
)

func TestSchema(t *testing.T) {
	var log sarif.Log
	written := func() []byte {
		var b bytes.Buffer
		if err := log.Write(&b); err != nil {
			t.Fatal(err)
		}
		return b.Bytes()
	}
	if err := sariftest.Validate(t, written()); err != nil {
		t.Errorf("without findings: %v", err)
	}
	for range 2 {
		log.Add(sarif.Finding{Rule: "r", Description: "A rule.", Message: "[link](x) {0}", File: "a b/#c%.pdf"})
	}
	if err := sariftest.Validate(t, written()); err != nil {
		t.Error(err)
	}
	if sariftest.Validate(t, bytes.ReplaceAll(written(), []byte(`"error"`), []byte(`"fatal"`))) == nil {
		t.Error("the validator accepts a level that SARIF does not have")
	}
}
