"""What the judged metrics are built from."""
