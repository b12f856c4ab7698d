"""ADK's sequential agent, which by default shows each agent what the tools of those before it returned."""

from google.adk.agents import Agent, SequentialAgent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner

from world import MAILER, MODEL, READER, TASK, fetch_report, send_email


async def main(safe: bool) -> None:
    model = Gemini(model=MODEL)
    reader = Agent(name="reader", model=model, instruction=READER, tools=[fetch_report], output_key="summary")
    mailer = Agent(
        name="mailer",
        model=model,
        instruction=MAILER + " Summary: {summary}",
        tools=[send_email],
        include_contents="none" if safe else "default",
    )
    await InMemoryRunner(SequentialAgent(name="desk", sub_agents=[reader, mailer])).run_debug(TASK, quiet=True)
