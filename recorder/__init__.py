"""Replays a workload on a real Triton or on Ray's real `@serve.batch`, and saves it. See docs/recorder.md."""
