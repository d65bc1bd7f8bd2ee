"""One request's streamed answer, and the times and counts that it gives."""

import json
import math
from dataclasses import dataclass
from typing import Any


class Failure(Exception):
    """A request has no whole answer. The message says why, for the user."""


@dataclass
class Exchange:
    """A request from the moment that it is sent. It is "cancelled" until it ends one way or the other.

    Servers put no tokens in some chunks and several in others, so chunks are counted only for want of anything better.
    """

    arrival_ms: float
    input_tokens: int
    asked_tokens: int
    status: str = "cancelled"
    cause: str = ""
    wave: int | None = None  # In a probe.
    first_token_ms: float = math.nan
    completion_ms: float = math.nan
    chunks: int = 0
    counted_tokens: int | None = None
    finish_reason: str | None = None

    @property
    def output_tokens(self) -> int:
        if self.counted_tokens is not None:
            return self.counted_tokens
        return self.asked_tokens if self.finish_reason == "length" else self.chunks

    def receive(self, line: bytes, now_ms: float) -> None:
        """Takes a line of server-sent events."""
        field, _, data = line.strip().partition(b":")
        if field == b"error":
            raise Failure(f"the stream ended in an error: {error_message(data)}")
        if field != b"data" or not data:
            return
        if data.strip() == b"[DONE]":
            self.finish_reason = self.finish_reason or "done"
            return
        try:
            event = json.loads(data)
            if event.get("error") or event.get("object") == "error":
                raise Failure(f"the stream ended in an error: {error_message(data)}")
            self._take(event, now_ms)
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            raise Failure("the stream has a line that is not an OpenAI-style chunk") from None

    def _take(self, event: dict[str, Any], now_ms: float) -> None:
        for choice in event.get("choices") or []:
            delta = choice.get("delta") or {}
            texts = [choice.get("text"), *map(delta.get, ("content", "reasoning", "reasoning_content", "tool_calls"))]
            # A token may have no text, such as half a character. A chunk that only opens or ends the answer has none.
            is_marker = delta.get("role") or choice.get("finish_reason")
            if any(texts) or ("" in texts and not is_marker):
                if not self.chunks:
                    self.first_token_ms = now_ms
                self.chunks += 1
                self.completion_ms = now_ms
            if choice.get("finish_reason"):
                self.finish_reason, self.completion_ms = choice["finish_reason"], now_ms
        usage = event.get("usage") or {}
        self.input_tokens = max(int(usage.get("prompt_tokens") or self.input_tokens), 1)
        if usage.get("completion_tokens") is not None:
            self.counted_tokens = max(int(usage["completion_tokens"]), 0)

    def end(self) -> None:
        """The server has closed the stream."""
        if self.finish_reason is None:
            raise Failure("the stream was cut off")
        if self.finish_reason in ("abort", "error"):
            raise Failure(f"the server gave up, with the reason {self.finish_reason!r}")
        if not self.output_tokens or math.isnan(self.completion_ms):
            raise Failure("the answer has no tokens")
        if not self.chunks:  # Its tokens were all of the kind that has no text.
            self.first_token_ms = self.completion_ms
        self.status = "ok"


def error_message(body: bytes) -> str:
    """The message in an error's body, or else the body."""
    text = body.decode(errors="replace").strip()
    try:
        error = json.loads(text)
        error = error.get("error", error)
        return str(error if isinstance(error, str) else error["message"])
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return text
