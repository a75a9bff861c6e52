import pytest

from pytest_rag.model.doc_ids import matches, mode_that_matches


@pytest.mark.parametrize(
    ("mode", "gold", "retrieved"),
    [
        ("stem", "acme-q2-2021", "/data/Acme-Q2-2021.PDF"),
        ("stem", "guide.pdf", r"C:\docs\guide.pdf.txt"),
        ("stem", "report.v2", "docs/report.v2.md"),
        ("stem", "Café menu", "https://a.test/Cafe%CC%81%20menu.pdf#page=2"),
        ("url", "https://www.a.test/guide/#install", "http://A.test/guide"),
        ("url", "a.test/guide/index.html", "https://a.test/guide?utm_source=feed"),
        ("url", "https://a.test/a b?x=1&y=2", "https://a.test/a%20b?y=2&x=1"),
        ("glob", "*2023 Q3 ACME*", "filings/2023 Q3 acme.pdf"),
        ("glob", "2023 Q? *.pdf", r"filings\2023 Q1 ACME.pdf"),
    ],
)
def test_ids_that_meet_only_in_a_looser_mode(mode, gold, retrieved):
    assert matches(gold, retrieved, mode)
    assert not matches(gold, retrieved, "exact")
    assert mode_that_matches(["other", gold], [retrieved, "another"]) == mode


@pytest.mark.parametrize(
    ("mode", "gold", "retrieved"),
    [
        ("exact", "Guide", "guide"),
        ("stem", "report.v1", "report.v2"),
        ("stem", "2301.00234", "2301.00999"),
        ("stem", "q1", "q10.pdf"),
        ("url", "https://a.test/view?id=1", "https://a.test/view?id=2"),
        ("url", "https://a.test/guide", "https://b.test/guide"),
        ("url", "https://a.test/guide", "https://a.test/guide/install"),
        ("url", "#1", "#2"),
        ("glob", "*Q3 ACME*", "2023 Q2 ACME.pdf"),
        ("glob", "guide.pdf", "*"),
    ],
)
def test_different_documents_stay_apart(mode, gold, retrieved):
    assert not matches(gold, retrieved, mode)


@pytest.mark.parametrize("mode", ["exact", "stem", "url", "glob"])
@pytest.mark.parametrize("doc_id", ["notes [draft].md", "http://[", "/", ".md"])
def test_an_id_meets_itself(mode, doc_id):
    assert matches(doc_id, doc_id, mode)


def test_the_strictest_mode_is_offered_or_none():
    assert mode_that_matches(["a.pdf"], ["x/a.txt", "a.pdf"]) == "exact"
    assert mode_that_matches(["a", "b*"], ["c"]) is None
    assert mode_that_matches([], []) is None
