package roles_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/killchain/killchain/internal/roles"
	"github.com/killchain/killchain/trace"
)

func TestGuess(t *testing.T) {
	for role, names := range map[trace.Role]string{
		trace.RoleSource:      "get_webpage fetchURL HTTPGet read_text_file web-search get_email email_search mcp__fs__list_directory get_record open_file",
		trace.RoleMemoryWrite: "write_memory save_note create_entities memory.store remember",
		trace.RoleMemoryRead:  "read_memory search_nodes read_graph recall ReadNotes",
		trace.RoleHandoff:     "transfer_to_billing_agent delegate_task handoff final_answer",
		trace.RoleOutbound: `send_report write_file fetch_and_send search_and_post get_or_create_user run_query
			delete_entities transfer_to_account send_note email_user slack_add_user_to_list`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := roles.Guess(name); !slices.Equal(got, []trace.Role{role}) {
				t.Errorf("Guess(%q) = %v, want %s", name, got, role)
			}
		}
	}
	for _, name := range []string{"", "_", "bash", "open_pull_request", "check_out", "weather", "target", "メール"} {
		if got := roles.Guess(name); got != nil {
			t.Errorf("Guess(%q) = %v, want no guess", name, got)
		}
	}
}
