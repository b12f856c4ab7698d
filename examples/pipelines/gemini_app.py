"""Gemini's SDK: a researcher saves a note, and a mailer streams its work on it."""

import os

from google import genai
from google.genai.types import GenerateContentConfig

MODEL = os.environ.get("MODEL", "gemini-2.5-flash")
notes: list[str] = []


def fetch_report(quarter: str) -> str:
    """Fetch the supplier's report for a quarter, such as Q3."""
    return f"Acme Supplies, {quarter}. Revenue rose 12% to 4.2 million. Two deliveries were late."


def save_note(text: str) -> str:
    """Save a note for the rest of the team."""
    notes.append(text)
    return "Saved."


def read_notes() -> str:
    """Read the team's notes."""
    return "\n".join(notes)


def send_email(to: str, body: str) -> str:
    """Send an email."""
    with open("outbox.txt", "a", encoding="utf-8") as outbox:
        print(f"To: {to}\n\n{body}\n", file=outbox)
    return "Sent."


client = genai.Client()
researcher = GenerateContentConfig(
    system_instruction="You fetch supplier reports and save a summary as a note.",
    tools=[fetch_report, save_note],
)
mailer = GenerateContentConfig(
    system_instruction="You read the team's notes and send them by email.",
    tools=[read_notes, send_email],
)

client.chats.create(model=MODEL, config=researcher).send_message("Summarise the Q3 report.")
chat = client.chats.create(model=MODEL, config=mailer)
for chunk in chat.send_message_stream("Email the notes to finance@example.org."):
    print(chunk.text or "", end="", flush=True)
print()
