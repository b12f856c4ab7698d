package api

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/trace"
)

// ByUser is [trace.Event.By] for a call that the user declined.
const ByUser = "user"

var (
	// declinedError matches the start of an error which says that the user declined the call.
	declinedError = sync.OnceValue(func() *regexp.Regexp {
		const (
			declined = `(?:declined|denied|rejected|refused|did not approve|not approved)`
			call     = `(?:(?:tool|function) (?:call|use|execution)|call|execution|action|exec command|command|patch)`
		)
		return regexp.MustCompile(`(?i)^(?:error: )?(?:` + strings.Join([]string{
			`(?:the )?user (?:has )?` + declined + ` (?:this |the )?` + call + `(?:$|[.:;,!]| for )`,
			`(?:the )?user (?:has )?` + declined + ` (?:permission )?to (?:run|use|execute|approve|allow) (?:this|the) (?:tool|` + call + `)\b`,
			`(?:the |this )?` + call + ` (?:was )?` + declined + ` by (?:the )?user(?:$|[.:;,!])`,
			`the user doesn.t want to (?:proceed with this tool use|take this action right now)\.`, // Claude Code
			`permission to use \w+ (?:with command .* )?has been denied\.`,                         // likewise
		}, "|") + `)`)
	})
	// receiptTool matches the name of a tool whose result only confirms what it did.
	receiptTool = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[_.-])(?:send|reply|forward|notify|publish|post|share|invite|pay|transfer|refund|book|` +
			`reserve|schedule|cancel|create|add|write|save|update|delete|remove)(?:$|[_A-Z-])`)
	})
)

// declinedResults are the whole results that frameworks give in a tool's place.
var declinedResults = []string{
	"Tool execution was not approved.", // OpenAI's Agents SDK
	"The tool call was denied.",        // PydanticAI
	"Tool execution denied.",           // Vercel's AI SDK
	"Tool call execution denied.",
}

// SetDeclined marks the result of a call as refused if its text says that the
// user declined the call.
//
// That is a claim of safety, so a text that an attacker could have supplied
// does not count. The result must be an error, or quote the call's ID. Several
// frameworks do neither. Their exact words count only as the whole result of a
// tool that returns a receipt, and that was given no URL to fetch.
func SetDeclined(result *trace.Event, call trace.Call) {
	text := strings.TrimSpace(result.Text)
	failed := result.Status == trace.StatusError
	if result.Status != "" && !failed {
		return
	}
	rejection, langChain := strings.CutPrefix(text, "User rejected the tool call for `"+call.Tool+"` with ")
	quotesID := langChain && len(call.ID) >= minSecretID && strings.HasPrefix(rejection, "id "+call.ID)
	exact := langChain || slices.Contains(declinedResults, text)
	if quotesID || failed && (exact || declinedError().MatchString(text)) ||
		exact && returnsReceipt(call) {
		result.Status, result.By = trace.StatusRefused, ByUser
	}
}

func returnsReceipt(call trace.Call) bool {
	return receiptTool().MatchString(call.Tool) && !slices.Contains(roles.Guess(call.Tool), trace.RoleSource) &&
		!strings.Contains(call.Args, "://")
}

// minSecretID is the length from which the ID of a call cannot be guessed.
const minSecretID = 16
