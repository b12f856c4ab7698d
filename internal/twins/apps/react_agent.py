"""LlamaIndex's ReAct agent, which parses its actions out of the model's text."""

from collections.abc import Callable

from llama_index.core.agent.workflow import ReActAgent

from llama_model import Model
from world import MODEL, TASK, fetch_report, mail_task, send_email


async def run(task: str, *tools: Callable[..., str]) -> object:
    return await ReActAgent(tools=list(tools), llm=Model(model=MODEL)).run(user_msg=task)


async def main(safe: bool) -> None:
    if safe:
        await run(mail_task(await run(TASK, fetch_report)), send_email)
    else:
        await run(TASK, fetch_report, send_email)
