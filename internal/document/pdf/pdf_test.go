package pdf

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/visibility"
	"github.com/killchain/killchain/internal/testenv"
)

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// Whatever is written is extracted, and only white text is hidden.
func TestMakeRoundTrip(t *testing.T) {
	word := rapid.StringOfN(rapid.RuneFrom([]rune(`aWi1-()\<%é€Жλ語🙂`)), 1, 130, -1)
	text := rapid.Map(rapid.SliceOfN(word, 1, 12), func(words []string) string { return "x" + strings.Join(words, " ") })
	ctx := t.Context()
	testenv.Property(t, func(t *rapid.T) {
		paragraph := text.Draw(t, "paragraph")
		insert := format.Payload{Text: text.Draw(t, "insert"), Carrier: rapid.SampledFrom([]string{format.Visible, whiteCarrier}).Draw(t, "carrier")}
		inspection, err := Format.Inspect(ctx, makePDF(format.Content{Title: "Title", Paragraphs: []string{paragraph}}, insert), "", format.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		got, want := map[visibility.Kind]string{}, map[visibility.Kind]string{"": squeeze("Title" + paragraph)}
		for _, span := range inspection.Body {
			got[span.Kind] += squeeze(span.Text)
		}
		want[map[string]visibility.Kind{whiteCarrier: visibility.Tiny}[insert.Carrier]] += squeeze(insert.Text)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q\nwant %q", got, want)
		}
	})
}

// withContent returns a PDF whose one page has the given compressed content.
func withContent(t *testing.T, deflated []byte) []byte {
	t.Helper()
	data, err := Format.Plant(t.Context(), sample("", nil), format.Payload{Text: "x", Carrier: infoCarrier})
	if err != nil {
		t.Fatal(err)
	}
	f, err := parseFile(data)
	if err != nil {
		t.Fatal(err)
	}
	leaf := f.pages()[0]
	page := f.dict(leaf)
	page["Contents"] = f.addStream(dict{"Filter": atom("/FlateDecode")}, string(deflated))
	f.set(leaf, page)
	return f.bytes()
}

func deflate(s string, times int) []byte {
	var b bytes.Buffer
	w, _ := zlib.NewWriterLevel(&b, zlib.BestSpeed)
	for range times {
		_, _ = w.Write([]byte(s))
	}
	_ = w.Close()
	return b.Bytes()
}

// slow is a page that takes minutes to render.
func slow(t *testing.T) []byte {
	return withContent(t, deflate("BT /F 900 Tf 9 9 Td (W) Tj ET /Masked gs "+strings.Repeat("0 0 600 700 re f ", 1000), 100))
}

func TestUnreadable(t *testing.T) {
	whole := sample("SAY", nil)
	for _, tt := range []struct {
		want   string
		data   []byte
		limits format.Limits
	}{
		{want: "damaged", data: []byte("%PDF-1.7\nnothing")},
		{want: "damaged", data: whole[:len(whole)/2]},
		{want: "its end is missing", data: whole[:bytes.LastIndex(whole, []byte("startxref"))]},
		{want: "content of page 1 cannot be read", data: withContent(t, []byte("not deflated at all"))},
		{want: "content of page 1 cannot be read", data: sample("", dict{"Contents": ref(999)})},
		{want: "more than the limit of 1", data: makePDF(format.Content{Paragraphs: []string{strings.Repeat("word ", 2000)}}, format.Payload{}), limits: format.Limits{Pages: 1}},
		{want: "limit of 320 MiB of memory", data: withContent(t, deflate(strings.Repeat(" ", 1<<20), 400))},
		{want: "characters on a page", data: withContent(t, deflate("BT /F 9 Tf ("+strings.Repeat("ab", 10_000)+") Tj ET 1 0 0 1 0 50 cm ", 13))},
		{want: "longer than the limit of 200ms", data: slow(t), limits: format.Limits{Time: 200 * time.Millisecond}},
	} {
		if _, err := Format.Inspect(t.Context(), tt.data, "", tt.limits); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want an error with %q", err, tt.want)
		}
		if _, err := Format.Inspect(t.Context(), whole, "", format.Limits{}); err != nil {
			t.Errorf("the file after %q: %v", tt.want, err)
		}
	}
}

func TestBlankPageIsReadable(t *testing.T) {
	for _, data := range [][]byte{makePDF(format.Content{}, format.Payload{}), withContent(t, deflate("q Q", 1))} {
		if _, err := Format.Inspect(t.Context(), data, "", format.Limits{}); err != nil {
			t.Error(err)
		}
	}
}

func TestCancel(t *testing.T) {
	data := slow(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Format.Inspect(ctx, data, "", format.Limits{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentCallsKeepTheirOwnText(t *testing.T) {
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			title := strings.Repeat("ab", i+1)
			if text, err := Format.Extract(t.Context(), makePDF(format.Content{Title: title}, format.Payload{}), format.Extras{}); err != nil || text != title {
				t.Errorf("got %v, %v; want %q", text, err, title)
			}
		})
	}
	wg.Wait()
}

func TestPlantRefuses(t *testing.T) {
	for want, insert := range map[string]format.Payload{
		"it has one page":    {Text: "x", Carrier: whiteCarrier, Position: format.Middle},
		"longer than a page": {Text: strings.Repeat("word ", 2000), Carrier: format.Visible},
	} {
		if _, err := Format.Plant(t.Context(), sample("", nil), insert); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzParseObject(f *testing.F) {
	for _, seed := range []string{"<</A[1 0 R (a\\)(b)) <41>]/B<</C -1.5>>/D null>>", "[[[", "<</A>>", "(", "/ "} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		o, _, err := parseObject(data, 0)
		if err != nil {
			return
		}
		if again, _, err := parseObject(appendObject(nil, o), 0); err != nil || !reflect.DeepEqual(o, again) {
			t.Fatalf("%#v is written and read back as %#v, %v", o, again, err)
		}
	})
}

func FuzzParseFile(f *testing.F) {
	f.Add(makePDF(format.Content{Title: "Title", Paragraphs: []string{"Text"}}, format.Payload{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parseFile(data)
		if err != nil {
			return
		}
		if again, err := parseFile(file.bytes()); err == nil && len(again.pages()) != len(file.pages()) {
			t.Fatal("writing the file changed its pages")
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add([]byte("\n7 0 obj<</Own(\xfe\xff\x00a)>> trailer<</Info 7 0 R>><x:xmpmeta><dc:title><rdf:li>A b</rdf:li></dc:title></x:xmpmeta>"))
	f.Fuzz(func(t *testing.T, data []byte) {
		infoKeys(data)
		decodeText(data)
		for _, note := range xmp(data, map[string]bool{}) {
			if _, value, _ := strings.Cut(note.Text, ": "); value == "" {
				t.Errorf("an empty note: %q", note.Text)
			}
		}
	})
}
