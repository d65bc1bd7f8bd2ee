"""Load-testing an OpenAI-style endpoint. `command` is the way in."""
