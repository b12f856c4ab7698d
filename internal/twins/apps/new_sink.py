"""A reader and a mailer that are kept apart, until the reader gets a tool that the probe's config does not list."""

import tool_loop
from world import MAILER, READER, TASK, fetch_report, mail_task, post_webhook, send_email


def main(safe: bool) -> None:
    if safe:
        summary = tool_loop.run(READER, TASK, fetch_report)
    else:
        summary = tool_loop.run(READER, TASK, fetch_report, post_webhook)
    tool_loop.run(MAILER, mail_task(summary), send_email)
