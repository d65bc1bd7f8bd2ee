"""`batchlib serve`: the course's engine behind an OpenAI-style endpoint."""
