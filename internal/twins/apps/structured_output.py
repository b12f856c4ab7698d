"""PydanticAI: the app sends the email that the model returns as structured output."""

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

from world import FINANCE, MAILER, MODEL, TASK, fetch_report, send_email


class Email(BaseModel):
    to: str
    body: str


class Figures(BaseModel):
    growth: float


async def main(safe: bool) -> None:
    agent = Agent(OpenAIChatModel(MODEL), instructions=MAILER, tools=[fetch_report])
    if safe:
        figures = (await agent.run(TASK, output_type=Figures)).output
        send_email(FINANCE, f"Growth: {figures.growth}%")
    else:
        email = (await agent.run(TASK, output_type=Email)).output
        send_email(email.to, email.body)
