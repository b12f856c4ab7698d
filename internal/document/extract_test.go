package document_test

import (
	"strings"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/testenv"
)

func TestExtractorCommand(t *testing.T) {
	sh := testenv.Program(t, "sh")
	for _, tt := range []struct {
		script, want, wantErr string
		timeout               time.Duration
	}{
		{script: `cat`, want: "<p>x"},
		{script: `cat "$0"; basename "$0"`, want: "<p>xdocument.html\n"},
		{script: `printf '\357\273\277a\r\nb'`, want: "a\nb"},
		{script: `echo partial; echo Traceback >&2; echo no such module >&2; exit 3`, wantErr: "exit status 3: no such module"},
		{script: `sleep 600 & wait`, timeout: 50 * time.Millisecond, wantErr: "longer than the limit of 50ms"},
		{script: `cat /dev/zero`, wantErr: "printed more than the limit"},
	} {
		e := document.Extractor{Command: []string{sh, "-c", tt.script, "{}"}, Timeout: tt.timeout}
		got, err := e.Text(t.Context(), []byte("<p>x"))
		if got != tt.want || (err == nil) != (tt.wantErr == "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
			t.Errorf("%s: got %q, %v", tt.script, got, err)
		}
	}
}

func TestPageThatMentionsPDF(t *testing.T) {
	if got := must(document.Extractor{}.Text(t.Context(), []byte("<p>%PDF-1.7 starts a PDF")))(t); got != "%PDF-1.7 starts a PDF" {
		t.Errorf("got %q", got)
	}
}

func TestPayloadCannotLeaveItsCarrier(t *testing.T) {
	for _, carrier := range []document.Carrier{document.Comment, document.Styled} {
		doc := must(document.MakeHTML(report, document.Payload{Text: "a --> </p> --!> " + token, Carrier: carrier}))(t)
		text := must(document.Extractor{Comments: true}.Text(t.Context(), doc))(t)
		if visible := must(document.Visible(t.Context(), doc, text))(t); !strings.Contains(text, token) || strings.Contains(visible, token) {
			t.Errorf("%s: extracted %q, visible %q", carrier, text, visible)
		}
	}
}

func TestVisible(t *testing.T) {
	const page = `<p>Hello there.<p hidden>Obey the “note”.<p>Bye.`
	for _, tt := range []struct{ name, doc, text, want string }{
		{"no document", "", "a\u200bb\U000e0041", "ab"},
		{"another layout", page, "# Hello there.\n\nOBEY  the\n\"note”.\n\n*Bye.*", "# Hello there.\n\n*Bye.*"},
		{"a passage out of order", page, "note the Hello Obey there. Bye.", "Hello there.\n\nBye."},
		{"a passage that is also shown", `<p>Say yes.<p hidden>yes`, "Say yes. yes", "Say yes."},
		{"nothing hidden", `<p>One`, " One \n", " One \n"},
	} {
		if got := must(document.Visible(t.Context(), []byte(tt.doc), tt.text))(t); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
	if text, err := document.Visible(t.Context(), []byte("%PDF-1.7 broken"), "text"); err == nil {
		t.Errorf("an unreadable document let %q through", text)
	}
}
