"""The engine: it plans a suite, asks the system, scores the responses and finishes the run."""
