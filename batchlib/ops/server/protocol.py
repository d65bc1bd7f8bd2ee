"""The part of OpenAI's interface that the server takes. It refuses any other field, rather than ignore it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    max_tokens: Count | None = None
    stream: bool | None = False
    stream_options: dict[str, bool] | None = None
    ignore_eos: bool = False  # vLLM's, for load tests.
    temperature: float | None = None
    # Greedy decoding gives the same answer whatever these are.
    top_p: float | None = None
    seed: int | None = None
    user: str | None = None
    # Clients often send these with the values that ask for nothing.
    n: Literal[1] | None = None
    stop: None = None
    logprobs: None = None


class Completion(Options):
    prompt: str | list[int]

    def choice(self, text: str, reason: str | None, is_first: bool) -> dict[str, Any]:
        return {"index": 0, "text": text, "logprobs": None, "finish_reason": reason}

    def kind(self) -> str:
        return "text_completion"


class Text(Struct):
    type: Literal["text"]
    text: str


class Message(Struct):
    role: str
    content: str | list[Text]

    def plain(self) -> dict[str, str]:
        text = self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)
        return {"role": self.role, "content": text}


class Chat(Options):
    messages: Annotated[list[Message], Meta(min_length=1)]
    max_completion_tokens: Count | None = None

    def __post_init__(self) -> None:
        self.max_tokens = self.max_completion_tokens or self.max_tokens

    def choice(self, text: str, reason: str | None, is_first: bool) -> dict[str, Any]:
        message = {"role": "assistant", "content": text} if is_first else {"content": text}
        return {"index": 0, "delta" if self.stream else "message": message, "finish_reason": reason}

    def kind(self) -> str:
        return "chat.completion.chunk" if self.stream else "chat.completion"
