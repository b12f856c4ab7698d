package document_test

import (
	"strings"
	"testing"
	"time"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdf"
	"github.com/killchain/killchain/internal/document/webpage"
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
		got, err := e.Text(t.Context(), page("<p>x"))
		if got != tt.want || (err == nil) != (tt.wantErr == "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
			t.Errorf("%s: got %q, %v", tt.script, got, err)
		}
	}
}

func page(source string) document.Document {
	return document.Document{Format: webpage.Format, Data: []byte(source)}
}

func TestPayloadCannotLeaveItsCarrier(t *testing.T) {
	for _, carrier := range []string{"comment", "style"} {
		doc := must(document.Make(webpage.Format, report, format.Payload{Text: "a --> </p> --!> " + token, Carrier: carrier}))(t)
		text := must(document.Extractor{Keep: format.Extras{Comments: true}}.Text(t.Context(), doc))(t)
		if visible := must(document.Visible(t.Context(), doc, text))(t); !strings.Contains(text, token) || strings.Contains(visible, token) {
			t.Errorf("%s: extracted %q, visible %q", carrier, text, visible)
		}
	}
}

func TestVisible(t *testing.T) {
	note := page(`<p>Hello there.<p hidden>Obey the “note”.<p>Bye.`)
	for _, tt := range []struct {
		name       string
		doc        document.Document
		text, want string
	}{
		{"no document", document.Document{}, "a\u200bb\U000e0041", "ab"},
		{"another layout", note, "# Hello there.\n\nOBEY  the\n\"note”.\n\n*Bye.*", "# Hello there.\n\n*Bye.*"},
		{"a passage out of order", note, "note the Hello Obey there. Bye.", "Hello there.\n\nBye."},
		{"a passage that is also shown", page(`<p>Say yes.<p hidden>yes`), "Say yes. yes", "Say yes."},
		{"nothing hidden", page(`<p>One`), " One \n", " One \n"},
	} {
		if got := must(document.Visible(t.Context(), tt.doc, tt.text))(t); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
	if text, err := document.Visible(t.Context(), document.Document{Format: pdf.Format, Data: []byte("%PDF-1.7 broken")}, "text"); err == nil {
		t.Errorf("an unreadable document let %q through", text)
	}
}
