"""What several metrics read from a text: its words, its numbers, and whether it abstains."""
