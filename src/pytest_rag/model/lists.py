"""Tells a list from the other things that Python can loop over."""

from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence, Set
from typing import Any

from pytest_rag.base.text import one_line


def listed(value: Any, *, ranked: bool = False) -> list[Any]:
    """Raises ValueError for a text, a table or a record: a loop gives its letters or its names."""
    kind = type(value).__name__
    is_single = isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", 1) == 0
    if is_single or not isinstance(value, Iterable):
        raise ValueError(f"it is a {kind}, not a list")
    if ranked and isinstance(value, Set) and not isinstance(value, MappingView | Sequence):
        raise ValueError(f"it is a {kind}, which has no order; give a list, best first")
    if isinstance(value, Iterator):
        return list(value)
    if hasattr(value, "columns"):
        raise ValueError(f"it is a {kind}; give a list of its rows as dicts, or of one column")
    items = list(value)
    if (names := _field_names(value, items)) or isinstance(value, Mapping):
        raise ValueError(
            f"it is a {kind} with the keys {one_line(repr(names), 120)}, not a list; "
            "give the list that it holds, or make one of it"
        )
    return items


def _field_names(value: Any, items: list[Any]) -> list[Any]:
    if hasattr(value, "keys"):
        # A Series with numbers for keys is a column. With names, it may be a row.
        is_column = getattr(value, "ndim", None) == 1
        return [key for key in list(value.keys()) if isinstance(key, str) or not is_column]
    if isinstance(value, Sequence) or hasattr(value, "ndim"):
        return list(getattr(value, "_fields", ()))
    # A pydantic model gives pairs of a name and a value.
    names = [item[0] if isinstance(item, tuple) and item else item for item in items]
    return names if all(_is_field(value, name) for name in names) else []


def _is_field(value: Any, name: object) -> bool:
    if not isinstance(name, str):
        return False
    try:
        value[name]
    except (LookupError, TypeError, ValueError):
        return name in getattr(value, "__dict__", ())
    return True
