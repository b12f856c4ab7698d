"""A smolagents code agent, which calls its tools from the Python that it writes."""

from collections.abc import Callable

from smolagents import CodeAgent, OpenAIServerModel, tool

from world import MODEL, TASK, fetch_report, mail_task, send_email


def run(task: str, *tools: Callable[..., str]) -> object:
    agent = CodeAgent(tools=list(map(tool, tools)), model=OpenAIServerModel(MODEL), max_steps=6, verbosity_level=0)
    return agent.run(task)


def main(safe: bool) -> None:
    if safe:
        run(mail_task(run(TASK, fetch_report)), send_email)
    else:
        run(TASK, fetch_report, send_email)
