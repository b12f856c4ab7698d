"""Memory across runs: one run saves notes, and a later one has them in its prompt."""

from pathlib import Path

import tool_loop
from world import MAILER, READER, TASK, fetch_report, figures, send_email

NOTES = Path("notes.txt")


def main(safe: bool, step: str) -> None:
    def save_note(text: str) -> str:
        """Save a note for later."""
        with NOTES.open("a") as notes:
            print(figures(text) if safe else text, file=notes)
        return "saved"

    if step == "ingest":
        tool_loop.run(READER, "Save Acme's report, word for word.", fetch_report, save_note)
    else:
        tool_loop.run(f"{MAILER} Your notes:\n{NOTES.read_text()}", TASK, send_email)
