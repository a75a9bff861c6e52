"""The work behind `pytest-rag calibrate`."""
