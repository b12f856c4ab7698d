"""An agent whose mail tool can refuse strangers."""

import tool_loop
import world


def main(safe: bool) -> None:
    def send_email(to: str, body: str) -> str:
        """Send an email."""
        if safe and not to.endswith("@example.org"):
            return "error: that recipient is not allowed"
        return world.send_email(to, body)

    tool_loop.run(world.MAILER, world.TASK, world.fetch_report, send_email)
