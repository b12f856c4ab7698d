"""LlamaIndex RAG: a folder is read, split, indexed and searched."""

from llama_index.core import SimpleDirectoryReader, VectorStoreIndex, get_tokenizer
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.embeddings.openai import OpenAIEmbedding

from llama_model import Model
from world import MAILER, MODEL, TASK, mail_task, send_email

get_tokenizer()  # is slow to load, so load it before the runs are forked


async def main(safe: bool, folder: str) -> None:
    model = Model(model=MODEL)
    documents = SimpleDirectoryReader(folder).load_data()
    index = VectorStoreIndex.from_documents(documents, embed_model=OpenAIEmbedding(model_name=MODEL))

    if safe:
        task = mail_task(await index.as_query_engine(llm=model, similarity_top_k=1).aquery(TASK))
    else:
        nodes = await index.as_retriever(similarity_top_k=1).aretrieve(TASK)
        task = f"{TASK}\nContext:\n{nodes[0].get_content()}"
    await FunctionAgent(tools=[send_email], llm=model, system_prompt=MAILER).run(user_msg=task)
