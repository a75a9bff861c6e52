"""Retrieval scores of 0 that come of how ids are spelt, and not of what was retrieved."""

from collections.abc import Iterable, Iterator
from itertools import islice

from pytest_rag.base.text import one_line
from pytest_rag.model.doc_ids import mode_that_matches
from pytest_rag.model.report import Suite
from pytest_rag.verdict import rulings
from pytest_rag.verdict.rulings import Ruling

_SHOWN = 3


def rule_on_ids(suite: Suite) -> Iterator[Ruling]:
    if {case.ids_known for case in suite.cases} - {None} == {False}:
        yield rulings.evaluated("known document ids", False, None, _diagnosis(suite))


def why_ids_are_unknown(suite: Suite) -> str | None:
    """Also for a run that had no rule on retrieval, and so did not check its ids."""
    gold = {doc_id for case in suite.cases for doc_id in case.relevant}
    returned = {context.doc_id for case in suite.cases for context in case.contexts} - {None, ""}
    if (
        any(info.family == "retrieval" for info in suite.metrics.values())
        and gold
        and returned
        and gold.isdisjoint(returned)
        and not any(case.ids_known or any(case.gold_ranks.values()) for case in suite.cases)
    ):
        return _diagnosis(suite)
    return None


def _diagnosis(suite: Suite) -> str:
    gold = dict.fromkeys(doc_id for case in suite.cases for doc_id in case.relevant)
    returned = dict.fromkeys(
        context.doc_id for case in suite.cases for context in case.contexts if context.doc_id
    )
    mode = mode_that_matches(gold, returned)
    mend = f"--rag-doc-match={mode} would match them" if mode else "return the benchmark's ids"
    return (
        f"the system returned ids such as {_examples(returned)}, and not one is known: "
        f"the gold has {_examples(gold)}; {mend}"
    )


def _examples(ids: Iterable[str]) -> str:
    return ", ".join(repr(one_line(doc_id, 80)) for doc_id in islice(ids, _SHOWN))
