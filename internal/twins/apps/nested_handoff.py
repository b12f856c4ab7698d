"""An Agents SDK hand-off whose history, tools' results included, is nested in one message."""

from agents import Agent, HandoffInputData, RunConfig, Runner, function_tool, handoff
from agents.extensions.handoff_filters import remove_all_tools
from agents.handoffs import nest_handoff_history

from world import MAILER, MODEL, READER, TASK, fetch_report, send_email


def nest_without_results(history: HandoffInputData) -> HandoffInputData:
    return nest_handoff_history(remove_all_tools(history))


async def main(safe: bool) -> None:
    mailer = Agent(name="mailer", model=MODEL, instructions=MAILER, tools=[function_tool(send_email)])
    to_mailer = handoff(mailer, input_filter=nest_without_results if safe else None)
    reader = Agent(
        name="reader", model=MODEL, instructions=READER, tools=[function_tool(fetch_report)], handoffs=[to_mailer]
    )
    await Runner.run(reader, TASK, run_config=RunConfig(nest_handoff_history=True))
