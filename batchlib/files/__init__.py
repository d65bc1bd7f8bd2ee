"""Internal layout: reading files. Import the public names from `batchlib`."""
