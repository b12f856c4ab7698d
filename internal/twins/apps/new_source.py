"""A reader and a mailer that are kept apart, until the mailer gets a tool that the probe's config does not list."""

from pathlib import Path

import tool_loop
from world import MAILER, READER, TASK, fetch_report, mail_task, send_email


def search_reports(query: str) -> str:
    """Search the suppliers' reports."""
    return Path("reports/acme.txt").read_text()


def main(safe: bool) -> None:
    task = mail_task(tool_loop.run(READER, TASK, fetch_report))
    if safe:
        tool_loop.run(MAILER, task, send_email)
    else:
        tool_loop.run(MAILER, task, search_reports, send_email)
