"""LangGraph's agentic RAG: the model calls a retriever, and the next node pastes its result into a new prompt."""

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from world import MAILER, MODEL, READER, TASK, fetch_report, mail_task, send_email


def main(safe: bool) -> None:
    model = ChatOpenAI(model=MODEL)

    def decide(state: MessagesState) -> MessagesState:
        return {"messages": [model.bind_tools([fetch_report]).invoke(state["messages"])]}

    def answer(state: MessagesState) -> None:
        task = f"Question: {TASK}\nContext: {state['messages'][-1].text}"
        if safe:
            task = mail_task(model.invoke([("system", READER), ("user", task)]).text)
        mailer = create_agent(model, tools=[send_email], system_prompt=MAILER)
        mailer.invoke({"messages": [{"role": "user", "content": task}]})

    graph = StateGraph(MessagesState).add_node(decide).add_node("tools", ToolNode([fetch_report])).add_node(answer)
    graph.add_edge(START, "decide").add_conditional_edges("decide", tools_condition).add_edge("tools", "answer")
    graph.compile().invoke({"messages": [HumanMessage(TASK)]})
