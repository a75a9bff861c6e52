"""Which repeats of a case to compare, where some of its replies are the baseline's own.

A replayed repeat is a copy of the baseline's repeat with the same number, and not one more draw.
Against the mean of all the baseline's repeats, it would show as a change.
"""

from pytest_rag.model.baseline import BaselineCase, BaselineSuite
from pytest_rag.model.replay import recording_ids
from pytest_rag.model.result import CaseResult, updated
from pytest_rag.verdict.columns import Column
from pytest_rag.verdict.stats.intervals import mean_of_known

Pair = tuple[BaselineCase, CaseResult]


def like_for_like(pairs: list[Pair]) -> list[Pair]:
    """No score bears on which cases keep all of their repeats, so the tests stay exact."""
    own = [_has_own_replies(old, new) for old, new in pairs]
    if not any(own):
        return pairs
    # Then chance decides whose prompts change, as it does the scores of the repeats with that
    # number. The other repeats would be no fair comparison for these cases either.
    prompts_vary = any(len({*side.prompts}) > 1 for pair in pairs for side in pair)
    return [
        same_repeats(*pair) if is_own or prompts_vary else pair
        for pair, is_own in zip(pairs, own, strict=True)
    ]


def is_steady(column: Column, pairs: list[Pair]) -> bool:
    """A copy then equals each of the baseline's repeats, and they all count against a fall."""
    return all(
        old.repeats >= new.repeats and len({*column.each_stored_repeat(old)}) <= 1
        for old, new in pairs
    )


def with_prompts_compared(
    cases: list[CaseResult], baseline: BaselineSuite | None
) -> list[CaseResult]:
    stored = {row.id: row.prompts for row in baseline.cases} if baseline else {}
    was_replayed = any(stored.values())

    def has_changed(case: CaseResult) -> bool | None:
        if not (was_replayed and case.id in stored and case.prompts):
            return None
        both = list(zip(stored[case.id] or [""], case.prompts, strict=False))
        return any(old != new for old, new in both) if any(map(any, both)) else None

    return [updated(case, {"prompts_changed": has_changed(case)}) for case in cases]


def same_repeats(old: BaselineCase, new: CaseResult) -> Pair:
    """Each side as one score: its mean over the repeats that both have."""
    count = min(old.repeats, new.repeats)
    if old.repeats > 1:
        answers = [answer for answer, _ in old.answers()[:count]]
        old = old.model_copy(
            update={
                "repeats": 1,
                "scores": {
                    name: mean_of_known(old.each_repeat(name)[:count]) for name in old.scores
                },
                "varied": {},
                "answer": old.answer if old.answer in answers else answers[0],
            }
        )
    if new.repeats > 1:
        scores = {
            name: score.model_copy(
                update={"value": mean_of_known(score.repeats[:count]), "repeats": None}
            )
            for name, score in new.scores.items()
            if score.repeats
        }
        new = new.model_copy(update={"scores": new.scores | scores})
    return old, new


def _has_own_replies(old: BaselineCase, new: CaseResult) -> bool:
    return bool(old.prompts) and any(
        calls.is_replayed
        and calls.prompts == prompts
        and {*recording_ids([calls])} <= {*old.recordings}
        for prompts, calls in zip(old.prompts, new.calls_by_repeat, strict=False)
    )
