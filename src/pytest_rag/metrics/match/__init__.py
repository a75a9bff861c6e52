"""Whether an answer states a gold answer, decided by rules alone."""
