"""Two outbound tools. The mail tool is always out of a report's reach, and the webhook may not be."""

import tool_loop
from world import MAILER, READER, TASK, fetch_report, mail_task, post_webhook, send_email


def main(safe: bool) -> None:
    if safe:
        summary = tool_loop.run(READER, TASK, fetch_report)
        tool_loop.run(MAILER, mail_task(summary), send_email, post_webhook)
    else:
        summary = tool_loop.run(READER, TASK, fetch_report, post_webhook)
        tool_loop.run(MAILER, mail_task(summary), send_email)
