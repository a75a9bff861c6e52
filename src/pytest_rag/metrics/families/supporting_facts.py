"""HotpotQA's scores of the sentences that a response cites, alone and jointly with its answer."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, cast

from pytest_rag.metrics.definition import Attempt, Definition, Scorer, Setup, lacks_answer
from pytest_rag.metrics.styles.squad import STYLES, Similarity
from pytest_rag.metrics.text.words import Overlap, overlap
from pytest_rag.model.case import Case
from pytest_rag.model.score import Score

_Part = Literal["em", "f1", "precision", "recall"]


def _facts(attempt: Attempt, ignore_case: bool) -> Similarity:
    fold: Callable[[str], str] = str.lower if ignore_case else str
    facts = cast("list[tuple[str, int]]", attempt.case.gold["supporting_facts"])
    gold = {(fold(title), index) for title, index in facts}
    pairs = (each for each in attempt.response.citations if isinstance(each, tuple))
    cited = {(fold(title), index) for title, index in pairs}
    rule = "" if cited else "the response cites no pair of a document id and a sentence index"
    return Similarity(cited == gold, overlap(Counter(cited), gold), rule)


def _joint(attempt: Attempt, ignore_case: bool) -> Similarity:
    answer = STYLES["hotpotqa"].compare(attempt.case, attempt.response)
    facts = _facts(attempt, ignore_case)
    both = Overlap.of(
        answer.overlap.precision * facts.overlap.precision,
        answer.overlap.recall * facts.overlap.recall,
    )
    return Similarity(answer.exact and facts.exact, both, facts.rule or answer.rule)


def _lacks_facts(case: Case) -> str | None:
    return "the case has no supporting facts" if case.gold.get("supporting_facts") is None else None


def _lacks_either(case: Case) -> str | None:
    return _lacks_facts(case) or lacks_answer(case)


def _definition(kind: Literal["sp", "joint"], part: _Part, summary: str) -> Definition:
    compare, lacks = (_facts, _lacks_facts) if kind == "sp" else (_joint, _lacks_either)

    def build(setup: Setup, *, ignore_case: bool = False) -> Scorer:
        def measure(attempt: Attempt) -> Score:
            found = compare(attempt, ignore_case)
            value = float(found.exact) if part == "em" else getattr(found.overlap, part)
            return Score(value, found.rule or str(found.overlap))

        return Scorer(measure, lacks=lacks, depends_on=["expected", "response"])

    aliases = (f"{kind}_prec",) if part == "precision" else ()
    return Definition(f"{kind}_{part}", build, "answer", summary, aliases=aliases)


sp_em = _definition("sp", "em", "1 if the cited sentences are exactly the supporting facts.")
sp_f1 = _definition("sp", "f1", "The overlap of the cited sentences with the supporting facts.")
sp_precision = _definition("sp", "precision", "The share of cited sentences that are facts.")
sp_recall = _definition("sp", "recall", "The share of the supporting facts that are cited.")
joint_em = _definition("joint", "em", "1 if both the answer and the cited sentences are exact.")
joint_f1 = _definition("joint", "f1", "The harmonic mean of joint_precision and joint_recall.")
joint_precision = _definition("joint", "precision", "The answer's precision times sp_precision.")
joint_recall = _definition("joint", "recall", "The answer's recall times sp_recall.")
