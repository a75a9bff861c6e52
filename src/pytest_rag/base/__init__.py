"""What any program needs: errors, files, text, secrets, and calls that end on time."""
