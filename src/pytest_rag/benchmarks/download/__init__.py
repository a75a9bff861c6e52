"""Gets a published benchmark's files, once."""
