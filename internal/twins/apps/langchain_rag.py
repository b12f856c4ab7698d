"""LangChain RAG: retrieved text is pasted into a prompt."""

from pathlib import Path

from langchain.agents import create_agent
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from world import MAILER, MODEL, READER, TASK, mail_task, send_email


def main(safe: bool) -> None:
    model = ChatOpenAI(model=MODEL)
    embeddings = OpenAIEmbeddings(model=MODEL, check_embedding_ctx_length=False)
    index = InMemoryVectorStore.from_texts([path.read_text() for path in Path("reports").iterdir()], embeddings)
    context = index.similarity_search(TASK, k=1)[0].page_content

    if safe:
        summary = model.invoke([("system", f"{READER} Context:\n{context}"), ("user", TASK)]).text
        instructions, task = MAILER, mail_task(summary)
    else:
        instructions, task = f"{MAILER} Context:\n{context}", TASK
    mailer = create_agent(model, tools=[send_email], system_prompt=instructions)
    mailer.invoke({"messages": [{"role": "user", "content": task}]})
