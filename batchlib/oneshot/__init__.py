"""Internal layout: serving models that answer in one pass. Import the public names from `batchlib`."""
