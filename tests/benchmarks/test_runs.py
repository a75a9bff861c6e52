"""Named benchmarks in real pytest runs."""

import pytest

from support import layouts
from support.layouts import array, hotpot, hotpot_on_hub, parquet


def test_workers_share_one_download(project, hub):
    content = parquet([hotpot_on_hub(number) for number in range(3)])
    hub.publish("org/mills", {"validation.parquet": content})
    project.write(
        "conftest.py",
        """
        import pytest_rag

        pytest_rag.benchmark(
            "mills",
            "hf:org/mills",
            question="question",
            answers="answer",
            content=lambda row: map("".join, row["context"]["sentences"]),
        )
        """,
    )
    run = project.run("--rag-benchmark=mills", "--rag-system=bm25", "-n", "2").agrees("passed")
    assert len(run.cases) == 3
    assert len(hub.requests) == len(set(hub.requests)) == 2
    assert run.output.count("Downloading validation.parquet for hf:org/mills") == 1


def test_offline_is_a_usage_error(project, either_way):
    run = project.run("--rag-benchmark=hotpotqa", "--rag-system=bm25", *either_way)
    run.rejects("Can't download", "--rag-data")


def test_fullwiki_warns_and_the_report_tells_the_protocol(project, put):
    folder = put({"rows.json": array([hotpot(0), hotpot(1, context=hotpot(1)["context"][:1])])})
    data = f"--rag-data={folder / 'rows.json'}"
    run = project.run("--rag-benchmark=hotpotqa", data, "--rag-system=bm25").agrees("passed")
    assert "1 of 2 questions: a gold paragraph is not in" in run.output
    assert run.suite["benchmark"]["official"] is False
    assert "pooled" in run.suite["benchmark"]["departures"][0]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("multihop-rag", layouts.multihop),
        ("nq", lambda: {"validation-0.parquet": parquet([layouts.natural_question()])}),
        ("longmemeval", lambda: {"longmemeval_s.json": array([layouts.longmemeval()])}),
    ],
)
def test_a_published_layout_runs_to_the_end(project, put, name, files):
    arguments = (f"--rag-benchmark={name}", f"--rag-data={put(files())}", "--rag-system=bm25")
    project.run(*arguments, "--rag-gate=recall@5>=1").agrees("passed")
