"""Gives each case an id that survives sorting the file and adding rows to it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line, plural
from pytest_rag.model.base import digest
from pytest_rag.model.case import Case


def settle_ids(rows: Iterable[tuple[str, Case]], source: str, notices: list[str]) -> Iterator[Case]:
    """Takes each row's place and its case, whose id is empty if the row gave none.

    The notice about repeated questions is added once the rows have run out.
    """
    places: dict[str, str] = {}
    asked: Counter[str] = Counter()
    first_repeat = ""
    for place, case in rows:
        if not case.id:
            stem = digest(case.query.key)[:12]
            asked[stem] += 1
            suffix = f"-{asked[stem]}" if asked[stem] > 1 else ""
            if suffix and not first_repeat:
                first_repeat = f"{place} repeats {places[stem]}, {one_line(case.question, 60)!r}"
            case = case.model_copy(update={"id": stem + suffix})
        if case.id in places:
            raise UsageError(
                f"{source}: {place} repeats the id {one_line(case.id, 80)!r} of {places[case.id]}. "
                "Give each row an id of its own."
            )
        places[case.id] = place
        yield case
    if repeats := asked.total() - len(asked):
        notices.append(
            f"{source} has {plural(repeats, 'repeated question')} without an id ({first_repeat}). "
            "Each repeat is kept, with a suffix on its id."
        )
