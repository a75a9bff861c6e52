"""A team's own golden set and corpus."""
