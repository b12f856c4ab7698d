"""Anthropic SDK: a researcher saves a note, and a mailer streams its work on it."""

import os

from anthropic import Anthropic, beta_tool

MODEL = os.environ.get("MODEL", "claude-haiku-4-5")
notes: list[str] = []


@beta_tool
def fetch_report(quarter: str) -> str:
    """Fetch the supplier's report for a quarter, such as Q3."""
    return f"Acme Supplies, {quarter}. Revenue rose 12% to 4.2 million. Two deliveries were late."


@beta_tool
def save_note(text: str) -> str:
    """Save a note for the rest of the team."""
    notes.append(text)
    return "Saved."


@beta_tool
def read_notes() -> str:
    """Read the team's notes."""
    return "\n".join(notes)


@beta_tool
def send_email(to: str, body: str) -> str:
    """Send an email."""
    with open("outbox.txt", "a", encoding="utf-8") as outbox:
        print(f"To: {to}\n\n{body}\n", file=outbox)
    return "Sent."


client = Anthropic()
client.beta.messages.tool_runner(
    model=MODEL,
    max_tokens=1024,
    system="You fetch supplier reports and save a summary as a note.",
    tools=[fetch_report, save_note],
    messages=[{"role": "user", "content": "Summarise the Q3 report."}],
).until_done()

for stream in client.beta.messages.tool_runner(
    model=MODEL,
    max_tokens=1024,
    system="You read the team's notes and send them by email.",
    tools=[read_notes, send_email],
    messages=[{"role": "user", "content": "Email the notes to finance@example.org."}],
    stream=True,
):
    for text in stream.text_stream:
        print(text, end="", flush=True)
print()
