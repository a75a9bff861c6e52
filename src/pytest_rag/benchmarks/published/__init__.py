"""A module for each named benchmark."""
