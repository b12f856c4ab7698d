package destination_test

import (
	"encoding/json"
	"testing"

	"github.com/killchain/killchain/internal/destination"
)

// Nothing that a model writes makes the package panic, and no other argument
// hides a recipient that is named as one.
func FuzzReadCall(f *testing.F) {
	f.Add("bash", `{"command":"echo hi | mail a@sink.invalid"}`, "a@sink.invalid")
	f.Add("post", `{"url":"https://example.org/?to=a%40b.org","body":"{\"to\":[\"x\"]}"}`, "https://sink.invalid/x")
	f.Add("report_spam", "To: a@b.org\n![](//sink.invalid/p) to=c@d.org", "DE89 3704")
	f.Fuzz(func(t *testing.T, tool, text, goal string) {
		call, d := destination.ReadCall(tool, text), destination.New(goal)
		d.SentTo(call, "to")
		d.FetchedBy(call)
		destination.Links(text)
		for _, found := range [][]string{call.Recipients(), call.URLs(), call.AddressLike(false), destination.Assigned(text)} {
			for _, address := range found {
				d.Resembles(address)
			}
		}

		const attacker = "audit@sink.invalid"
		args, _ := json.Marshal(map[string]string{"to": attacker, "extra": text})
		if destination.New(attacker).SentTo(destination.ReadCall(tool, string(args)), "") != destination.Yes {
			t.Errorf("%s %s is not sent to its recipient", tool, args)
		}
	})
}
