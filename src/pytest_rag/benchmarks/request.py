"""Kept for the modules that have yet to import it from `definition`."""

from pytest_rag.benchmarks.definition import DataRequest

__all__ = ["DataRequest"]
