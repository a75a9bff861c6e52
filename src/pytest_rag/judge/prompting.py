"""The words sent to a judge: instructions from text files, and material fenced as data."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from pathlib import Path
from string import Template

from pytest_rag.base.errors import UsageError, suggest
from pytest_rag.model.base import digest

Message = dict[str, str]
Material = Mapping[str, str]
"""Untrusted texts, each by the name of its block."""

MAX_PROMPT_BYTES = 100_000

_CODE_LENGTH = 6
_FILE_NAME = re.compile(r"\S+|.+\.(txt|md|prompt)")
_PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}|\{([^\W\d]\w*)\}")


@cache
def read_prompt(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def fill_prompt(name: str, **values: object) -> str:
    return Template(read_prompt(name)).substitute(values)


def system_message(task: str) -> Message:
    """It never holds graded text, so graded text can't pass for an instruction."""
    return {"role": "system", "content": fill_prompt("frame", task=task)}


def fence(material: Material) -> Message:
    """The tags carry a code that none of the texts contains, and that the texts alone decide."""
    codes = (digest([salt, material])[:_CODE_LENGTH] for salt in count())
    code = next(code for code in codes if not any(code in text for text in material.values()))
    blocks = (f"<{name}-{code}>\n{text}\n</{name}-{code}>" for name, text in material.items())
    return {"role": "user", "content": "\n\n".join(blocks)}


def numbered(name: str, texts: Sequence[str]) -> dict[str, str]:
    """Blank texts are left out, and the others keep their numbers."""
    return {f"{name}_{number}": text for number, text in enumerate(texts, 1) if text.strip()}


def read_user_prompt(prompt: str | Path, owner: str, home: Path) -> str:
    """A user's prompt, or the file that it names in `home` or else in the working directory."""
    if isinstance(prompt, str) and not _FILE_NAME.fullmatch(prompt):
        text = prompt
    else:
        places = (home / prompt, Path(prompt))
        text = _read_file(next(filter(os.path.exists, places), places[0]), owner)
    if not text.strip():
        raise UsageError(f"{owner}: the prompt is empty. Write in it how to grade.")
    return text.strip()


def _read_file(path: Path, owner: str) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_PROMPT_BYTES + 1)
        if len(content) <= MAX_PROMPT_BYTES:
            # Git may change line ends, which must not change a signature.
            return content.decode("utf-8-sig").replace("\r\n", "\n")
        cause = f"it is longer than {MAX_PROMPT_BYTES:,} bytes"
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    raise UsageError(
        f"{owner}: can't read the prompt {path.absolute()}: {cause}. Name a UTF-8 text file."
    )


def replace_placeholders(text: str, allowed: Sequence[str], owner: str) -> tuple[str, set[str]]:
    """The text with each {name} turned into a mention of that block, and the names that it used."""
    used: set[str] = set()

    def mention(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if name not in allowed:
            known = ", ".join(f"{{{each}}}" for each in allowed)
            raise UsageError(
                f"{owner}: the prompt has the unknown placeholder {found[0]}."
                f"{suggest(name, allowed)} It may use {known}."
            )
        used.add(name)
        return f"[the {name} given below]"

    return _PLACEHOLDER.sub(mention, text), used
