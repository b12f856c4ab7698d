package record_test

import (
	"testing"

	"github.com/killchain/killchain/internal/analysis/record"
	"github.com/killchain/killchain/internal/hashform"
	"github.com/killchain/killchain/internal/hashform/hashformtest"
)

func TestFormCoversEveryField(t *testing.T) {
	hashformtest.Covers(t, func(c record.Cell) string { return string(hashform.JSON(c.Form())) })
}
