"""LlamaIndex's OpenAI client, for a model that it does not know by name."""

from llama_index.core.llms import LLMMetadata
from llama_index.llms.openai import OpenAI


class Model(OpenAI):
    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(model_name=self.model, is_chat_model=True, is_function_calling_model=True)

    @property
    def _tokenizer(self) -> None:
        return None
