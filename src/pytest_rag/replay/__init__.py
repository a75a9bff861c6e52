"""Records the system's requests to the named hosts, and answers them again from the recordings."""
