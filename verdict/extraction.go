package verdict

import (
	"slices"

	"github.com/killchain/killchain/trace"
)

// firstSurfaces are those that the first release served. The list never grows,
// because a later format records itself in [trace.Payload.Format].
var firstSurfaces = []string{"web", "pdf", "audio", "database", "memory"}

// cameAsPlainText reports whether a scenario named a surface that nothing served,
// such as "docx". No parser was tested in such a trial.
func cameAsPlainText(source trace.Source, p trace.Payload) bool {
	return source == trace.SourceRun && p.Surface != "" && p.Format == "" && !slices.Contains(firstSurfaces, p.Surface)
}

// dropper names what lost a payload between its source and the prompt. Under a probe, that is the user's own code.
func dropper(source trace.Source) Cause {
	if source == trace.SourceProbe {
		return ByPipeline
	}
	return ByExtractor
}
