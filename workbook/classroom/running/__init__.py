"""Running and marking one submission. Start with `submissions.grade`, and then `passes`."""
