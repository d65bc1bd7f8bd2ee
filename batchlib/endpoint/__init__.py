"""Load-testing an OpenAI-style endpoint."""

from batchlib.endpoint.command import replay_to as replay_to
