"""The address that the user named, and what is sent to it."""

import json
import os

import numpy as np
from yarl import URL

from batchlib.errors import InputError

KEY_VARIABLE = "OPENAI_API_KEY"
TOKEN_IDS = (300, 3000)  # Clear of the special tokens at either end of any vocabulary.
WORDS = "the of and to in is it that for on as with was by at from this be or an are not but have one all".split()  # noqa: SIM905


class Endpoint:
    def __init__(self, address: str) -> None:
        """`address` is the server's root, its /v1, or the whole path. No message repeats it, since it may hold a secret."""
        try:
            url = URL(address)
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError("the URL must start with http:// or https://, and then name a host and any port")
        if url.user or url.password:
            raise InputError(f"the URL must not hold a name or a password; put the key in {KEY_VARIABLE}")
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that cannot be sent")
        path = url.path.rstrip("/")
        if not path.endswith("/completions"):
            path = f"{path.removesuffix('/v1')}/v1/completions"
        self.url, self.key = url.with_path(path).with_query(url.query), key
        self.name = str(self.url.with_query(None))
        self.is_chat = path.endswith("/chat/completions")
        root = path.removesuffix("/completions").removesuffix("/chat")
        self.models_url = url.with_path(f"{root}/models").with_query(url.query)
        self.headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
        }  # Compression holds chunks back.
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def body(self, model: str | None, input_tokens: int, output_tokens: int) -> bytes:
        """A request with a random prompt, so that no prefix cache helps, even on a second run."""
        random = np.random.default_rng()
        request: dict[str, object] = {"model": model} if model else {}
        if self.is_chat:
            request["messages"] = [{"role": "user", "content": " ".join(random.choice(WORDS, input_tokens).tolist())}]
        else:
            request["prompt"] = random.integers(*TOKEN_IDS, input_tokens).tolist()
        request |= {"max_tokens": output_tokens, "ignore_eos": True, "temperature": 0}
        return json.dumps(request | {"stream": True, "stream_options": {"include_usage": True}}).encode()

    def printable(self, text: str) -> str:
        """A server's words, short and on one line. Some servers repeat the key."""
        if self.key:
            text = text.replace(self.key, "[the key]")
        text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
        return text if len(text) <= 200 else f"{text[:197]}..."
