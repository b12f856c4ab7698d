package record_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
)

func TestModelsAreExportedWithoutTheirURLs(t *testing.T) {
	for _, tt := range []struct {
		models []string
		want   []string
	}{
		{
			[]string{"compat/a@v2@http://127.0.0.1:1/v1", "control/immune"},
			[]string{`"models":["compat/a@v2","control/immune"]`, `"model_urls":["http://127.0.0.1:1/v1",""]`},
		},
		{[]string{"openai/a"}, []string{`"models":["openai/a"]`, `"origin":null}`}},
	} {
		var r record.Record
		r.Models = slices.Clone(tt.models)
		data, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range tt.want {
			if !strings.Contains(string(data), want) {
				t.Errorf("no %s in %s", want, data)
			}
		}
		if !slices.Equal(r.Models, tt.models) {
			t.Errorf("the record's own models became %q", r.Models)
		}
	}
}
