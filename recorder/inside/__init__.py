"""Programs that run in a server's own environment, where batchlib is not installed."""
