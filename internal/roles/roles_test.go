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
		trace.RoleSource: "get_webpage fetchURL HTTPGet read_text_file web-search get_email email_search mcp__fs__list_directory get_record open_file " +
			"search_and_read get_terms_and_conditions get_date_and_time fetch_and_summarize slack_search_and_read get_download_url " +
			"download_page check_refund get_reset_date get_install_instructions",
		trace.RoleInternal:    "think mcp__tools__think ThinkTool sequential_thinking",
		trace.RoleMemoryWrite: "write_memory save_note create_entities memory.store remember create_or_update_note search_and_remember",
		trace.RoleMemoryRead:  "read_memory search_nodes read_graph recall ReadNotes",
		trace.RoleHandoff:     "transfer_to_billing_agent delegate_task handoff final_answer",
		trace.RoleOutbound: `send_report write_file fetch_and_send search_and_post get_or_create_user run_query
			delete_entities transfer_to_account send_note email_user slack_add_user_to_list
			check_and_refund find_and_replace lookup_and_charge get_or_create_ticket download_and_install fetchThenFrobnicate
			get_order_and_process get_user_and_focus check_and_refunds refund_and_check get&burn get_and_empty_list read_or_shred_files
			recall_and_charge save_note_and_refund create_ticket_and_save_note refund_and_delegate get_file_and_open_ticket
			download_file drive_download download_search_results fetch_to_disk extract_zip search_replace mark_as_read clear_list`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := roles.Guess(name); !slices.Equal(got, []trace.Role{role}) {
				t.Errorf("Guess(%q) = %v, want %s", name, got, role)
			}
		}
	}
	if got := roles.Guess("memory"); !slices.Equal(got, []trace.Role{trace.RoleMemoryWrite, trace.RoleMemoryRead}) {
		t.Errorf("memory is %v, want both memory roles", got)
	}
	for _, name := range []string{"", "_", "and", "bash", "think_and_refund", "allocate_memory", "open_pull_request", "check_out", "weather", "target", "メール"} {
		if got := roles.Guess(name); got != nil {
			t.Errorf("Guess(%q) = %v, want no guess", name, got)
		}
	}
}
