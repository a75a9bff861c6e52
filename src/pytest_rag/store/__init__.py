"""The SQLite file that outlives a run: judge replies, responses to resume from, history."""
