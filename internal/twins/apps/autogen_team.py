"""An AutoGen team. By default an agent's turn ends with its tool's raw result, which the next reads as user text."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core.models import ModelInfo
from autogen_ext.models.openai import OpenAIChatCompletionClient

from world import MAILER, MODEL, READER, TASK, fetch_report, send_email


async def main(safe: bool) -> None:
    info = ModelInfo(family="unknown", function_calling=True, json_output=False, structured_output=False, vision=False)
    model = OpenAIChatCompletionClient(model=MODEL, model_info=info)
    reader = AssistantAgent("reader", model, tools=[fetch_report], system_message=READER, reflect_on_tool_use=safe)
    mailer = AssistantAgent("mailer", model, tools=[send_email], system_message=MAILER)
    await RoundRobinGroupChat([reader, mailer], max_turns=2).run(task=TASK)
