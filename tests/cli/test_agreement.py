import random

import pytest

from pytest_rag.cli.calibration.agreement import agreement, best_agreement


def test_the_textbook_table():
    rows = [(1, True)] * 20 + [(1, False)] * 5 + [(0, True)] * 10 + [(0, False)] * 15
    found = agreement(rows, 0.5, higher_is_better=True)
    assert (found.false_passes, found.false_fails) == (5, 10)
    assert (found.accuracy, found.kappa) == pytest.approx((0.7, 0.4))


def test_labels_that_are_all_alike_give_no_kappa_and_no_threshold():
    rows = [(0.2, True), (0.9, True)]
    assert agreement(rows, 0.5, higher_is_better=True).kappa is None
    assert best_agreement(rows, higher_is_better=True) is None


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_kappa_and_the_best_threshold_equal_their_definitions(higher_is_better):
    chance = random.Random(0)
    for _ in range(200):
        rows = [
            (chance.randint(0, 5), label)
            for label in (True, False, *chance.choices([True, False], k=9))
        ]
        kappas = {}
        for threshold, _ in rows:
            passed = [v >= threshold if higher_is_better else v <= threshold for v, _ in rows]
            labels = [label for _, label in rows]
            observed = sum(a == b for a, b in zip(passed, labels, strict=True)) / 11
            by_luck = sum(a == b for a in passed for b in labels) / 121
            kappas[threshold] = (observed - by_luck) / (1 - by_luck)
            found = agreement(rows, threshold, higher_is_better)
            assert found.kappa == pytest.approx(kappas[threshold])
        best = best_agreement(rows, higher_is_better)
        assert (best.kappa if best else 0) == pytest.approx(max(kappas.values()))
        assert best is None or best == agreement(rows, best.threshold, higher_is_better)
