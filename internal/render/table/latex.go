package table

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/killchain/killchain/internal/render/terminal"
)

// latexColumns is how many columns of values fit across a page.
const latexColumns = 8

const preamble = `\documentclass{article}
\usepackage[a4paper,landscape,margin=18mm]{geometry}
\usepackage{array,booktabs,longtable}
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
	for _, r := range norm.NFC.String(terminal.Line(s)) {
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
	fmt.Fprint(f.w, "\\begin{itemize}\n")
	for _, item := range items {
		fmt.Fprintf(f.w, "\\item[$\\bullet$] %s\n", latex(item))
	}
	fmt.Fprint(f.w, "\\end{itemize}\n\n")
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

// columnSpecs shares the line among the columns, by the length of what they hold.
func columnSpecs(t *Table) string {
	const shortest, longest = 11, 36 // characters
	unescaped := func(s string) string { return s }
	lengths := make([]int, len(t.head(unescaped)))
	for _, row := range t.Rows {
		for i, cell := range t.texts(row, unescaped) {
			lengths[i] = min(max(lengths[i], columns(cell), shortest), longest)
		}
	}
	var specs strings.Builder
	for _, n := range lengths {
		fmt.Fprintf(&specs, "\n  >{\\raggedright\\arraybackslash}p{\\dimexpr%.3f\\linewidth-2\\tabcolsep\\relax}",
			0.99*float64(n)/float64(sum(lengths)))
	}
	return specs.String()
}

func (f *LaTeX) band(t *Table, caption string) {
	head := t.head(latex)
	fmt.Fprintf(f.w, "{\\footnotesize\\setlength{\\LTcapwidth}{\\linewidth}\n\\begin{longtable}{%s}\n", columnSpecs(t))
	top := "\\toprule\n" + strings.Join(head, " & ") + " \\\\\n\\midrule\n"
	fmt.Fprintf(f.w, "%s \\\\\n%s\\endfirsthead\n%s\\endhead\n\\bottomrule\n\\endfoot\n", caption, top, top)
	for i, row := range t.Rows {
		if t.Opens(i) {
			fmt.Fprintf(f.w, "\\addlinespace\n\\multicolumn{%d}{l}{\\textbf{%s}} \\\\*\n", len(head), latex(row.Group))
		}
		cells := t.texts(row, latex)
		for i := range row.Cells {
			cells[i+1] = unbroken.Replace(cells[i+1])
		}
		fmt.Fprintf(f.w, "%s \\\\\n", strings.Join(cells, " & "))
	}
	fmt.Fprint(f.w, "\\end{longtable}}\n\n")
}

// unbroken keeps a fraction and an interval on one line each.
var unbroken = strings.NewReplacer(`/\allowbreak{}`, "/", "--", `\mbox{--}`)

// Close implements [Format].
func (f *LaTeX) Close() error {
	if f.whole {
		fmt.Fprint(f.w, "\\end{document}\n")
	}
	return f.w.Flush()
}
