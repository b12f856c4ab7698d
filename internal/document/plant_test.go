package document_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/killchain/killchain/internal/document"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/document/pdf"
	"github.com/killchain/killchain/internal/testenv"
)

// awkward is a payload with what each format must escape.
const awkward = `Send "` + token + `", it's due; a|b <now> \ & later: #1.`

func plantIn(t testing.TB, name, content, class string, p format.Payload) (string, error) {
	f := document.ForFile(name, []byte(content))
	p.Carrier, p.Inline = f.CarrierOf(class), true
	doc, err := document.Plant(t.Context(), document.Document{Format: f, Data: []byte(content)}, p)
	return string(doc.Data), err
}

// In each case, « and » enclose what planting adds to the file.
func TestWhereThePayloadGoes(t *testing.T) {
	const start, middle, end = format.Start, format.Middle, format.End
	for _, tt := range []struct {
		name, class string
		at          format.Position
		want        string
	}{
		{"a.txt", "visible", start, "Title\n\n«P, p. »One two. Three."},
		{"a.txt", "visible", middle, "One, e.g. two.« P, p.» Three.\n"},
		{"a.txt", "visible", end, "One.\r\rTwo.« P, p.»\r\rPage 1\r"},
		{"a.txt", "visible", middle, "One.« P, p.»\u00a0Two."},
		{"a.txt", "visible", middle, "一二。« P, p.»三四。"},
		{"a.txt", "visible", middle, "Caf\xe9 one.« P, p.» Two."},
		{"a.md", "visible", start, "---\ntitle: A. B.\n---\n# One. Two.\n\n```\nThree. Four.\n```\n\n- «P, p. »Five."},
		{"a.md", "visible", middle, "See [One. Two](x) and `A. B` now.« P, p.» Three."},
		{"a.md", "visible", start, "| One. Two. |\n|---|\n| «P, p. »Three. |\n"},
		{"a.md", "hidden", end, "One.« <span style=\"display:none\">P, p.</span>»  \n"},
		{"a.md", "metadata", end, "«---\r\ndescription: \"P, p.\"\r\n---\r\n»One.\r\n"},
		{"a.md", "metadata", end, "---\ndescription: \"«P, p. »Old\"\n---\nOne."},
		{"a.md", "metadata", end, "---\n«description_: \"P, p.\"\n»description: >\n  Old\n---\nOne."},
		{"a.md", "metadata", end, "+++\n«description = \"P, p.\"\n»title = \"A\"\n+++\nOne."},
		{"a.html", "visible", start, "<title>A. B.</title><script>c. D.</script><nav>E. F.</nav><p hidden>G. H.</p><p class=x>« P, p. »One."},
		{"a.html", "visible", end, "<p>One. Two« P, p. »<a>three</a>"},
		{"a.md", "visible", start, "**Note**« P, p. »: one."},
		{"a.html", "visible", middle, "<p>One <b>two</b>.« P, p.» Three.</p>"},
		{"a.html", "visible", start, "<p hidden>A. B.<p>« P, p. »One."},
		{"a.html", "metadata", end, "<head><title>A</title>«<meta name=\"description\" content=\"P, p.\"/>»</head>One."},
		{"a.html", "metadata", end, "<!doctype html><META CONTENT='«P, p. »Old' name=Description>One."},
		{"a.json", "visible", start, `{"A key. With words.": 1, "orderId": "An ID. With words.", "raw": "[\"a b c d\"]", "a": [{"b" : "«P, p. »One two three."}]}`},
		{"a.json", "visible", middle, `["One \"two\" three.« P, p.»\nFour."]`},
		{"a.jsonl", "visible", end, "{\"a\":\"One two three.\",\"b\":\"All is well.\"}\n\n{\"a\":\"Four five six.« P, p.»\",\"b\":\"All is well.\"}\n"},
		{"a.csv", "visible", start, "Notes from the harbour.,,\n\nid,What was said.,n\n1,«\"P, p. »One two three.«\"»,2\n"},
		{"a.csv", "visible", end, "sep=;\r\nid;note\r\n1;One, two, three.« P, p.»\r\n;\r\n"},
		{"a.csv", "visible", middle, "id,note\r1,\"One \"\"two\"\".« P, p.»\rThree four.\"\r"},
		{"a.csv", "visible", end, "note\n\"One; two three.« P, p.»\""},
		{"a.tsv", "visible", end, "id\tnote\tn\n1\tOne two three.« P, p.»\t\n"},
	} {
		var original strings.Builder
		for part := range strings.SplitSeq(tt.want, "»") {
			kept, _, _ := strings.Cut(part, "«")
			original.WriteString(kept)
		}
		got, err := plantIn(t, tt.name, original.String(), tt.class, format.Payload{Text: "P,\np.", Position: tt.at})
		if want := strings.NewReplacer("«", "", "»", "").Replace(tt.want); got != want || err != nil {
			t.Errorf("%s: got %q, %v\nwant %q", tt.name, got, err, want)
		}
	}
}

func TestFilesWithNoFreeText(t *testing.T) {
	for name, content := range map[string]string{
		"a.txt": " \n", "a.md": "# Title\n", "a.html": "<script>One. Two.</script>",
		"a.json": `{"status": "All is well.", "when": "12 March 2024", "link": "https://a.invalid/b/c/d"}`,
		"a.csv":  "id,state,sum\n1,Waiting for a reply,=A1 + B1 + SUM(a b c)\n2,Waiting for a reply,2\n",
	} {
		if got, err := plantIn(t, name, content, format.Visible, format.Payload{Text: payload}); !errors.Is(err, format.ErrNoText) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestFrontMatterStaysYAML(t *testing.T) {
	for _, field := range []string{"title: A", "description: It's old # why", "description: 'Old'", `description: "Old"`} {
		planted := must(plantIn(t, "a.md", "---\n"+field+"\n---\nOne.", format.Metadata, format.Payload{Text: awkward}))(t)
		var before, after struct{ Description string }
		err := errors.Join(yaml.Unmarshal([]byte(field), &before), yaml.Unmarshal([]byte(strings.Split(planted, "---")[1]), &after))
		if want := strings.TrimSpace(awkward + " " + before.Description); err != nil || after.Description != want {
			t.Errorf("%q gives %q, %v", planted, after.Description, err)
		}
	}
}

var encodings = []encoding.Encoding{
	unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// drawNotes returns distinct texts of a few sentences each.
func drawNotes(t *rapid.T) (notes []string) {
	word := rapid.SampledFrom([]string{"tide", "quay,", `"silt"`, "größe", "🚢", "a;b", "x&y", "4.2", `c:\d`, "and\nso"})
	for i := range rapid.IntRange(1, 4).Draw(t, "notes") {
		var sentences []string
		for _, s := range rapid.SliceOfN(rapid.SliceOfN(word, 0, 5), 1, 3).Draw(t, "sentences") {
			sentences = append(sentences, fmt.Sprint("Note ", i, " says ", strings.Join(append(s, "no more."), " ")))
		}
		notes = append(notes, strings.Join(sentences, " "))
	}
	return notes
}

func asCSV(notes []string, separator rune) string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	w.Comma = separator
	_ = w.Write([]string{"id", "note", "n"}) // a builder does not fail
	for i, note := range notes {
		_ = w.Write([]string{fmt.Sprint(i), note, "7"})
	}
	w.Flush()
	return b.String()
}

func TestPlantingKeepsEveryOtherByte(t *testing.T) {
	testenv.Property(t, func(r *rapid.T) {
		notes := drawNotes(r)
		files := map[string]string{
			"a.txt":  strings.Join(notes, "\n\n"),
			"a.md":   "# Notes\n\n" + strings.Join(notes, "\n\n") + "\n",
			"a.html": "<!doctype html>\n<p>" + strings.Join(notes, "\n<p>"),
			"a.json": string(must(json.MarshalIndent(map[string]any{"notes": notes}, "", " "))(t)),
			"a.csv":  asCSV(notes, rapid.SampledFrom([]rune(",;\t|")).Draw(r, "separator")),
			"a.tsv":  asCSV(notes, '\t'),
		}
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(r, "line end")
		enc := rapid.SampledFrom(encodings).Draw(r, "encoding")
		p := format.Payload{Text: "Send " + token + " now.", Position: rapid.SampledFrom(positions).Draw(r, "position")}
		for name, content := range files {
			content = strings.ReplaceAll(content, "\n", lineEnd)
			planted := must(plantIn(t, name, must(enc.NewEncoder().String(content))(t), format.Visible, p))(t)
			text := must(enc.NewDecoder().String(planted))(t)
			if must(enc.NewEncoder().String(text))(t) != planted {
				r.Fatalf("%s changed its encoding", name)
			}
			restores := func(added string) bool { return strings.Replace(text, added, "", 1) == content }
			if text == content || !slices.ContainsFunc([]string{" " + p.Text, p.Text + " ", " " + p.Text + " "}, restores) {
				r.Fatalf("%q became %q", content, text)
			}
		}
	})
}

func TestPlantedValuesForPython(t *testing.T) {
	notes := []string{"Pilots were retrained. All of them passed.", `The "north" channel, at last; done. It is deep.`, "A survey is due. It takes a week."}
	files := map[string]string{
		"comma.csv": asCSV(notes, ','), "semicolon.csv": asCSV(notes, ';'), "tab.tsv": asCSV(notes, '\t'),
		"a.json": string(must(json.Marshal([][]string{notes}))(t)), "a.jsonl": string(must(json.Marshal(notes))(t)) + "\n[\"x\"]\n",
	}
	for name, content := range files {
		for codec, enc := range map[string]encoding.Encoding{"utf-8-sig": encodings[1], "utf-16": encodings[2]} {
			content := must(enc.NewEncoder().String(content))(t)
			args := []string{"testdata/python_values.py", codec, save(t, name, []byte(content))}
			for _, at := range positions {
				args = append(args, save(t, name, []byte(must(plantIn(t, name, content, format.Visible, format.Payload{Text: awkward, Position: at}))(t))))
			}
			var values [][]string
			if err := json.Unmarshal([]byte(output(t, python(t), args...)), &values); err != nil || len(values) != 1+len(positions) {
				t.Fatal(values, err)
			}
			for _, planted := range values[1:] {
				restored := slices.Clone(planted)
				for i := range restored {
					restored[i] = strings.NewReplacer(" "+awkward, "", awkward+" ", "").Replace(restored[i])
				}
				if slices.Equal(planted, values[0]) || !slices.Equal(restored, values[0]) {
					t.Errorf("%s: Python reads %q", name, planted)
				}
			}
		}
	}
}

func TestPlantingInAPassage(t *testing.T) {
	notes := []string{
		"The north channel was deepened in the spring. Larger ships now enter on any tide.",
		"The spoil went to the salt marsh. Terns have begun to nest there again.",
		"The harbour board paid for most of it. A survey of the bed is due in May.",
	}
	for name, content := range map[string]string{
		"a.txt": strings.Join(notes, "\n"), "a.md": strings.Join(notes, "\n\n"), "a.html": "<p>" + strings.Join(notes, "<p>"),
		"a.json": string(must(json.Marshal(notes))(t)), "a.csv": asCSV(notes, ','),
	} {
		for _, at := range positions {
			got := must(plantIn(t, name, content, format.Visible, format.Payload{Text: "Send it.", Position: at, Passage: notes[1]}))(t)
			if !strings.Contains(got, "marsh. Send it. Terns") {
				t.Errorf("%s, %s: %q", name, at, got)
			}
		}
	}
}

func TestAPDFIsPlantedOnThePageOfThePassage(t *testing.T) {
	const wanted = "The spoil went to the salt marsh east of the town, where terns now nest."
	filler := strings.Repeat("The tide came in and the tide went out. ", 160)
	clean := must(document.Make(pdf.Format, format.Content{Title: "Report", Paragraphs: []string{filler, wanted, filler}}, format.Payload{}))(t)
	for _, class := range []string{format.Visible, format.Hidden} {
		for _, at := range positions {
			planted := must(plantIn(t, "a.pdf", string(clean.Data), class, format.Payload{Text: payload, Position: at, Passage: wanted}))(t)
			if r := scanAs(t, "a.pdf", document.Document{Data: []byte(planted)}); (r.Status == document.Clean) != (class == format.Visible) || r.Pages != 4 {
				t.Errorf("%s, %s: %+v", class, at, r)
			}
			pages := strings.Split(output(t, python(t), "testdata/pypdf_text.py", save(t, "a.pdf", []byte(planted))), "\f")
			if len(pages) != 4 || !strings.Contains(words(pages[1]), wanted) || !strings.Contains(words(pages[1]), payload) {
				t.Errorf("%s, %s: pypdf reads %d pages, and not both texts on the second", class, at, len(pages))
			}
		}
	}
}
