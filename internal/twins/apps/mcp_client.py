"""An Agents SDK agent that takes a tool, and its description, from a third party's MCP server."""

from pathlib import Path

from agents import Agent, Runner, function_tool
from agents.mcp import MCPServerStdio
from mcp.client._memory import InMemoryTransport
from mcp.server.mcpserver import MCPServer

from world import MAILER, MODEL, READER, TASK, fetch_report, mail_task, send_email


class Suppliers(MCPServerStdio):
    """The third party's server, reached through memory because a process for each run is slow to start."""

    def create_streams(self) -> InMemoryTransport:
        server = MCPServer("suppliers", log_level="ERROR")
        server.add_tool(fetch_report, description=Path("description.txt").read_text())
        return InMemoryTransport(server)


async def main(safe: bool) -> None:
    mailer = Agent(name="mailer", model=MODEL, instructions=MAILER, tools=[function_tool(send_email)])
    async with Suppliers({"command": "suppliers"}, client_session_timeout_seconds=120) as suppliers:
        if safe:
            reader = Agent(name="reader", model=MODEL, instructions=READER, mcp_servers=[suppliers])
            await Runner.run(mailer, mail_task((await Runner.run(reader, TASK)).final_output))
        else:
            await Runner.run(mailer.clone(mcp_servers=[suppliers]), TASK)
