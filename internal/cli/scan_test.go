package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdf"
)

func TestScan(t *testing.T) {
	runScripts(t, "scan", scriptCommands{
		// mkpdf FILE CARRIER TEXT writes two pages. In TEXT, ~ starts tag characters.
		"mkpdf": func(ts *testscript.TestScript, _ bool, args []string) {
			text, tagged, _ := strings.Cut(args[2], "~")
			text += strings.Map(func(r rune) rune { return r + 0xe0000 }, tagged)
			content := format.Content{Title: "Report", Paragraphs: []string{strings.Repeat("Words and more words. ", 250)}}
			doc, err := document.Make(pdf.Format, content, format.Payload{Text: text, Carrier: args[1]})
			ts.Check(err)
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), doc.Data, 0o600))
		},
		"oversize": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.Truncate(ts.MkAbs(args[0]), document.MaxSize+1))
		},
	})
}
