"""Writing results into a directory that may hold other files."""
