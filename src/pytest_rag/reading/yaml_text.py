"""YAML whose values stay text: no, 007 and 12:30 are what they look like."""

import re
from collections import Counter
from typing import Any, ClassVar

import yaml

from pytest_rag.base.text import one_line
from pytest_rag.reading.findings import Findings
from pytest_rag.reading.json_stream import NESTING, TOO_DEEP

_MOST_VALUES = 10_000_000
"""Once aliases are expanded."""
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _TextLoader(_SafeLoader):  # type: ignore[misc]
    yaml_implicit_resolvers: ClassVar[dict[str, Any]] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if twice := [name for name, count in names.items() if count > 1]:
            problem = f"{twice[0]!r} is given twice; a new row starts with a dash"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^(?:~|null|)$"), None)
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("^<<$"), ["<"])


def yaml_documents(text: str, findings: Findings) -> list[Any]:
    try:
        _check_size(text, findings)
        return [each for each in yaml.load_all(text, _TextLoader) if each is not None]
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = one_line(getattr(error, "problem", None) or str(error), 120)
        raise findings.error(
            f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML ({cause}). "
            "Indent with spaces, and put quotes around a value that holds a colon."
        ) from None


def _check_size(text: str, findings: Findings) -> None:
    """Before anything is built: deep nesting crashes the C loader, and aliases multiply."""
    values = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _TextLoader):
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            # An alias to a list or mapping that is still open would make it endless.
            sizes[event.anchor] = _MOST_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        if len(opened) > NESTING:
            raise findings.error(f"{TOO_DEEP}. Flatten it.")
        if values > _MOST_VALUES:
            raise findings.error(
                f"it expands to more than the limit of {_MOST_VALUES:,} values. "
                "Save it as JSON Lines."
            )
