"""Between text and token ids."""

from typing import NoReturn

from batchlib.engine.files import Files
from batchlib.errors import InputError

Messages = list[dict[str, str]]  # Each has a "role" and a "content".


class Tokenizer:
    def __init__(self, files: Files) -> None:
        import tokenizers

        path = files.path("tokenizer.json")
        try:
            self.inner = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"could not read the tokenizer.json of {files.name}: {error}") from None
        self.inner.no_truncation()
        self.inner.no_padding()
        self.settings = files.settings("tokenizer_config.json", optional=True)
        self.template = self.settings.get("chat_template")
        if not self.template and (template := files.find("chat_template.jinja")):
            self.template = template.read_text(encoding="utf-8")

    def encode(self, text: str) -> list[int]:
        return list(self.inner.encode(text).ids)

    def decode(self, token_ids: list[int]) -> str:
        return str(self.inner.decode(token_ids))

    def chat(self, messages: Messages | str) -> list[int]:
        """The prompt that asks for the assistant's next turn. A string is one message from the user."""
        from jinja2 import TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def raise_exception(message: str) -> NoReturn:
            raise TemplateError(message)

        if not isinstance(self.template, str):
            raise InputError("this model has no chat template, so give it a plain prompt")
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        marks = {name: self.settings.get(name) or "" for name in ("bos_token", "eos_token")}
        marks = {name: mark["content"] if isinstance(mark, dict) else mark for name, mark in marks.items()}
        try:  # The template came with the model, so it runs in a sandbox.
            template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(self.template)
            text = template.render(
                marks, messages=messages, add_generation_prompt=True, raise_exception=raise_exception
            )
        except TemplateError as error:
            raise InputError(f"the model's chat template refuses these messages: {error}") from None
        return list(self.inner.encode(text, add_special_tokens=False).ids)


class ByteTokenizer:
    """For the tiny model. A token is a byte of the text, and an answer is shown as its ids."""

    def encode(self, text: str) -> list[int]:
        return list(text.encode())

    def decode(self, token_ids: list[int]) -> str:
        return "".join(f" {token}" for token in token_ids)

    def chat(self, messages: Messages | str) -> list[int]:
        return self.encode(messages if isinstance(messages, str) else "\n".join(turn["content"] for turn in messages))
