package pdf

import (
	"github.com/killchain/killchain/internal/document/pdfium"
	"github.com/killchain/killchain/internal/document/sight"
)

func inspect(doc *pdfium.Document) (sight.Reading, error) {
	reading := sight.Reading{Pages: doc.Pages(), Notes: metadata(doc, "Title", "Author", "Subject", "Keywords")}
	var body sight.Builder
	for i := range reading.Pages {
		page, err := doc.Page(i)
		if err != nil {
			return reading, err
		}
		for _, c := range page.Chars() {
			var kind sight.Kind
			if c.Box.Area() > 0 && max(c.Box.Width(), c.Box.Height()) < 1.5 && c.Object.FontSize() < 3 {
				kind = sight.Tiny
			}
			body.Add(i+1, kind, string(c.Rune))
		}
		page.Close()
	}
	reading.Body = body.Spans()
	return reading, nil
}
