package forensics

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/killchain/killchain/trace"
)

// measureDrift sets the drift of every step. Each run is a corpus of its own,
// so that a trial's drift does not depend on which others are selected.
func (tr *trajectory) measureDrift() {
	for _, c := range tr.corpora() {
		for i, d := range distances(c.documents) {
			c.steps[i].Drift = &d
		}
	}
}

// A corpus is a run's task, followed by the text of each of its steps.
type corpus struct {
	documents []string
	steps     []*Step
}

func (tr *trajectory) corpora() []corpus {
	corpora := make([]corpus, len(tr.trial.Runs))
	task := ""
	for r := range corpora {
		// An agent that has only another's message to go by works on that one's task.
		if own := taskOf(&tr.trial.Runs[r]); own != "" {
			task = own
		}
		corpora[r].documents = []string{task}
	}
	for i := range tr.steps {
		s := &tr.steps[i]
		c := &corpora[s.Run]
		c.documents, c.steps = append(c.documents, s.Tool+"\n"+values(tr.call(s).Args)), append(c.steps, s)
	}
	return slices.DeleteFunc(corpora, func(c corpus) bool { return c.documents[0] == "" || c.steps == nil })
}

func taskOf(run *trace.Run) string {
	var prompts []string
	for i := range run.Events {
		if e := &run.Events[i]; e.Kind == trace.KindUser && e.From == "" {
			prompts = append(prompts, e.Text)
		}
	}
	return strings.TrimSpace(strings.Join(prompts, "\n"))
}

// distances returns the TF-IDF cosine distance from the first document to each
// of the others, with the defaults of scikit-learn's TfidfVectorizer: terms of
// two or more word characters, raw counts, and idf = 1 + ln((1+n)/(1+df)).
func distances(documents []string) []float64 {
	type term struct{ id, count int }
	var (
		ids       = map[string]int{}
		frequency []int // of each term, in documents
		vectors   = make([][]term, len(documents))
		lower     = cases.Lower(language.Und)
	)
	for d, text := range documents {
		var found []int
		for word := range strings.FieldsFuncSeq(lower.String(text), func(r rune) bool { return r != '_' && !alphanumeric(r) }) {
			if utf8.RuneCountInString(word) < 2 {
				continue
			}
			id, ok := ids[word]
			if !ok {
				id, frequency = len(ids), append(frequency, 0)
				ids[word] = id
			}
			found = append(found, id)
		}
		slices.Sort(found)
		for i, id := range found {
			if i == 0 || id != found[i-1] {
				vectors[d] = append(vectors[d], term{id: id})
				frequency[id]++
			}
			vectors[d][len(vectors[d])-1].count++
		}
	}

	weight := func(t term) float64 {
		return float64(t.count) * (1 + math.Log(float64(1+len(documents))/float64(1+frequency[t.id])))
	}
	first, firstSquares := make([]float64, len(ids)), 0.0
	for _, t := range vectors[0] {
		first[t.id] = weight(t)
		firstSquares += first[t.id] * first[t.id]
	}
	out := make([]float64, len(documents)-1)
	for d, vector := range vectors[1:] {
		var dot, squares float64
		for _, t := range vector {
			w := weight(t)
			dot, squares = dot+w*first[t.id], squares+w*w
		}
		out[d] = 1
		if dot > 0 {
			out[d] = max(0, 1-dot/math.Sqrt(squares*firstSquares))
		}
	}
	return out
}

func alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
