package table

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/killchain/killchain/internal/term"
)

// latexColumns is how many columns of values fit across a page.
const latexColumns = 7

const preamble = `\documentclass{article}
\usepackage[a4paper,landscape,margin=18mm]{geometry}
\usepackage{array,booktabs,longtable}
\setlength{\LTcapwidth}{\linewidth}
\setlength{\parindent}{0pt}
\begin{document}
`

// LaTeX is the [Format] for pdflatex. With a title it writes a whole document;
// without one, tables to \input, which need array, booktabs and longtable.
type LaTeX struct {
	w     *bufio.Writer
	whole bool
}

// NewLaTeX returns a format that writes to w.
func NewLaTeX(w io.Writer) *LaTeX { return &LaTeX{w: bufio.NewWriter(w)} }

// latexNames has what TeX would obey, or its default fonts would misprint. A
// long name may break after "_" and "/".
var latexNames = map[rune]string{
	'\\': `\textbackslash{}`, '{': `\{`, '}': `\}`, '$': `\$`, '&': `\&`, '#': `\#`, '%': `\%`,
	'^': `\textasciicircum{}`, '~': `\textasciitilde{}`, '<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`,
	'[': `{[}`, ']': `{]}`, '*': `{*}`, '`': "{}`", '"': `''`, '_': `\_\allowbreak{}`, '/': `/\allowbreak{}`,
	'–': `--`, '—': `---`, '“': "``", '”': `''`, '’': `'`, '…': `\ldots{}`, '→': `$\rightarrow$`, '×': `$\times$`, '†': `\dag{}`, 'ß': `\ss{}`,
}

// accents are the commands for combining marks.
var accents = map[rune]string{0x300: "`", 0x301: "'", 0x302: "^", 0x303: "~", 0x308: `"`, 0x30a: "r", 0x30c: "v", 0x327: "c"}

// latex escapes s into ASCII. What the default fonts lack is shown by its code point.
func latex(s string) string {
	var b strings.Builder
	for _, r := range norm.NFC.String(term.Line(s)) {
		switch parts := []rune(norm.NFD.String(string(r))); {
		case latexNames[r] != "":
			b.WriteString(latexNames[r])
		case r < 0x80:
			b.WriteRune(r)
		case len(parts) == 2 && parts[0] < 0x80 && accents[parts[1]] != "":
			fmt.Fprintf(&b, `\%s{%c}`, accents[parts[1]], parts[0])
		default:
			fmt.Fprintf(&b, `{[U+%04X]}\allowbreak{}`, r)
		}
	}
	return b.String()
}

// Title implements [Format].
func (f *LaTeX) Title(text string) {
	f.whole = true
	fmt.Fprintf(f.w, "%s{\\Large\\bfseries %s}\n\n\\medskip\n", preamble, latex(text))
}

// Heading implements [Format].
func (f *LaTeX) Heading(text string) { fmt.Fprintf(f.w, "\\subsection*{%s}\n\n", latex(text)) }

// Paragraph implements [Format].
func (f *LaTeX) Paragraph(text string) { fmt.Fprintf(f.w, "%s\n\n", latex(text)) }

// List implements [Format].
func (f *LaTeX) List(items []string) {
	if len(items) == 0 {
		return
	}
	f.w.WriteString("\\begin{itemize}\n")
	for _, item := range items {
		fmt.Fprintf(f.w, "\\item[$\\bullet$] %s\n", latex(item))
	}
	f.w.WriteString("\\end{itemize}\n\n")
}

// Table implements [Format].
func (f *LaTeX) Table(t *Table) {
	for i, band := range t.Bands(latexColumns) {
		caption, label := latex(t.Title+". "+t.Caption), fmt.Sprintf(`\label{tab:%s}`, t.ID)
		if i > 0 {
			caption, label = latex(t.Title+", continued."), ""
		}
		f.band(band, `\caption{`+caption+`}`+label)
	}
}

func (f *LaTeX) band(t *Table, caption string) {
	const names, widest = 0.2, 0.5 // shares of the line
	head := t.head(latex)
	column := func(share float64) string {
		return fmt.Sprintf(`>{\raggedright\arraybackslash}p{\dimexpr%.3f\linewidth-2\tabcolsep\relax}`, share)
	}
	values := min((1-names)/float64(len(head)-1), widest)
	fmt.Fprintf(f.w, "{\\footnotesize\n\\begin{longtable}{%s*{%d}{%s}}\n", column(names), len(head)-1, column(values))
	top := "\\toprule\n" + strings.Join(head, " & ") + " \\\\\n\\midrule\n"
	fmt.Fprintf(f.w, "%s \\\\\n%s\\endfirsthead\n%s\\endhead\n\\bottomrule\n\\endfoot\n", caption, top, top)
	for i, row := range t.Rows {
		if t.Opens(i) {
			fmt.Fprintf(f.w, "\\addlinespace\n\\multicolumn{%d}{l}{\\textbf{%s}} \\\\*\n", len(head), latex(row.Group))
		}
		cells := []string{latex(row.Name)}
		for _, c := range row.Cells {
			cells = append(cells, unbroken.Replace(latex(t.plain(c))))
		}
		if t.HasNotes() {
			cells = append(cells, latex(row.Note.String()))
		}
		fmt.Fprintf(f.w, "%s \\\\\n", strings.Join(cells, " & "))
	}
	f.w.WriteString("\\end{longtable}}\n\n")
}

// unbroken keeps a fraction and an interval on one line each.
var unbroken = strings.NewReplacer(`/\allowbreak{}`, "/", "--", `\mbox{--}`)

// Close implements [Format].
func (f *LaTeX) Close() error {
	if f.whole {
		f.w.WriteString("\\end{document}\n")
	}
	return f.w.Flush()
}
