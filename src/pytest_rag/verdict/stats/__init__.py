"""The statistics. They know numbers, and nothing of cases or rules."""
