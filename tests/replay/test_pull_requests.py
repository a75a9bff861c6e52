"""What a pull request pays, and what verdict it gets, against a baseline that has recordings."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_rag.cli.main import main
from pytest_rag.judge.endpoint import Endpoint
from support import quiz

CASES = 15
AGAINST = "--rag-baseline=baseline.json"
SAVE = "--rag-save-baseline=baseline.json"
KEY = "a-key-of-the-teams-own"
BOT = """\
import httpx

client = httpx.Client(base_url="{url}", headers={{"Authorization": "Bearer {key}"}}, verify=False)

def generate(prompt):
    body = {{"model": "{name}", "messages": [{{"role": "user", "content": prompt}}]}}
    reply = client.post("/chat/completions", json=body).raise_for_status()
    return reply.json()["choices"][0]["message"]["content"]

def answer(question):
    n = int(question.split()[1])
    text = generate(f"From the {{{context}}} handbook, answer {{question}}")
    return {after}
"""


class Team:
    def __init__(self, project, model):
        self.project, self.model = project, model
        self.recordings = project.path / "baseline.replay.jsonl"
        project.rows(quiz.rows(CASES))
        project.write(
            "pytest.ini",
            f"""\
            [pytest]
            rag_benchmark = golden.jsonl
            rag_system = bot:answer
            rag_metric = match, correctness
            rag_judge = judge
            rag_judge_url = {model.url}
            rag_replay = {model.host}
            """,
        )
        self.change()

    def change(self, name="model", context="'staff'", after="text", key=KEY):
        fields = {"name": name, "context": context, "after": after, "key": key}
        self.project.write("bot.py", BOT.format(url=self.model.url, **fields))
        shutil.rmtree(self.project.path / "__pycache__", ignore_errors=True)

    def run(self, *arguments, cold=True):
        """On a fresh machine, unless it is said otherwise."""
        if cold:
            shutil.rmtree(self.project.path / ".rag-cache", ignore_errors=True)
        self.model.calls()
        return self.project.run(*arguments)

    def save(self, *arguments, repeats=3):
        return self.run(SAVE, f"--rag-repeats={repeats}", *arguments).agrees("passed")

    def lines(self):
        return self.recordings.read_text(encoding="utf-8").splitlines()

    def is_free_and_unchanged(self, *arguments):
        run = self.run(AGAINST, *arguments).agrees("passed")
        assert self.model.calls() == {}
        assert moved(run) == []
        assert [each for each in run.suite["notices"] if "replay" in each] == []
        return run


@pytest.fixture
def team(project, model):
    return Team(project, model)


def moved(run):
    comparison = run.suite["comparison"]
    return sorted(change["id"] for change in comparison["worse"] + comparison["better"])


def changed_prompts(run):
    return [case_id for case_id, case in run.cases.items() if case["prompts_changed"]]


def test_no_change_costs_nothing_and_moves_no_case(team, either_way):
    team.save(*either_way, "--rag-concurrency=4")
    assert team.model.calls() == {"model": 3 * CASES, "judge": 3 * CASES}
    (stored,) = json.loads(Path("baseline.json").read_bytes())["suites"].values()
    assert any("varied" in row for row in stored["cases"])
    team.change(key="another-key-or-none")
    rules = ["--rag-threshold=match=0.5", "--rag-gate=broken<=0", "--rag-gate=new_misses<=0"]
    run = team.is_free_and_unchanged(*either_way, *rules, "--rag-stop-early")
    assert run.suite["replay"] == {"replayed": CASES, "sent": 0}
    assert {change["delta"] for change in run.suite["comparison"]["metrics"]} == {0}
    assert {(case["latency"], case["tokens"]) for case in run.cases.values()} == {(None, 10)}


@pytest.mark.parametrize(("before", "now"), [(3, 2), (1, 4)])
def test_the_baselines_own_reply_is_unchanged_whatever_the_repeats(team, before, now):
    team.save("--rag-metric=match", repeats=before)
    run = team.run(AGAINST, f"--rag-repeats={now}").agrees("passed")
    assert team.model.calls()["model"] == CASES * max(now - before, 0)
    assert moved(run) == []


def test_two_baselines_that_share_their_replies_compare_as_unchanged(team):
    team.save()
    team.change(context="'misleading' if n == 0 else 'staff'")
    team.run("--rag-save-baseline=new.json", cold=False)
    for files, side in (
        (("baseline.json", "new.json"), "worse"),
        (("new.json", "baseline.json"), "better"),
    ):
        main(["compare", *files, "--report-dir=compared"])
        (suite,) = json.loads(Path("compared/report.json").read_bytes())["suites"]
        changes = {
            name: [each["id"] for each in suite["comparison"][name]] for name in ("worse", "better")
        }
        assert changes == {"worse": [], "better": [], side: ["c0"]}


def test_only_changed_prompts_are_paid_for_and_every_output_says_so(team):
    team.save()
    team.change(context="'misleading' if n < 3 else 'staff'")
    run = team.run(AGAINST).agrees("failed")
    assert team.model.calls() == {"model": 3, "judge": 3}
    assert changed_prompts(run) == moved(run) == ["c0", "c1", "c2"]
    said = "12 calls replayed, 3 sent; prompts changed in 3 of 15 cases"
    assert f"Replay: {said}" in run.output
    assert "prompts: changed" in run.output
    for name in ("summary.md", "report.html"):
        assert said in Path("rag-report", name).read_text(encoding="utf-8")
    rows = csv.DictReader(Path("rag-report/cases.csv").read_text("utf-8-sig").splitlines())
    cells = [(row["prompts"], row["replayed"], row["sent"]) for row in rows]
    assert cells == [("changed", "0", "1")] * 3 + [("unchanged", "1", "0")] * 12
    junit = ElementTree.parse("junit.xml").iter("property")
    properties = {each.get("name"): each.get("value") for each in junit}
    assert properties == {"rag_calls_replayed": "12", "rag_calls_sent": "3"}

    team.run(AGAINST, cold=False).agrees("failed")
    assert team.model.calls() == {}
    team.change(name="newer")
    assert len(changed_prompts(team.run(AGAINST))) == CASES
    assert team.model.calls() == {"newer": CASES, "judge": CASES}


@pytest.mark.parametrize("after", ["text.replace('a', 'b')", "1 / 0"])
def test_broken_code_after_the_model_fails_with_no_call_to_it(team, after):
    team.save()
    team.change(after=after)
    run = team.run(AGAINST).agrees("failed")
    assert team.model.calls()["model"] == 0
    assert (changed_prompts(run), len(moved(run)) > CASES / 2) == ([], True)


def test_asking_again_draws_anew_and_finds_one_broken_case(team):
    team.save()
    team.change(context="'misleading' if n == 0 else 'staff'")
    run = team.run(AGAINST, "--rag-gate=broken<=0").agrees("failed")
    falls = 1 + len(run.cases["c0"]["scores"]["match"]["again"])
    assert run.cases["c0"]["broken"]
    assert team.model.calls()["model"] == run.suite["replay"]["sent"] == falls > 3


def test_saving_again_changes_only_the_lines_of_changed_prompts(team, either_way):
    team.save()
    before, baseline = team.lines(), Path("baseline.json").read_bytes()
    assert len(before) == 1 + 2 * 3 * CASES
    team.save(*either_way)
    assert (team.lines(), Path("baseline.json").read_bytes()) == (before, baseline)
    assert team.model.calls() == {}
    team.change(context="'new' if n == 7 else 'staff'")
    team.save()
    assert team.model.calls() == {"model": 3, "judge": 3}
    assert {json.loads(line)["case"] for line in {*before} ^ {*team.lines()}} == {"c7"}
    assert [line for line in team.lines() if line in before] == [
        line for line in before if line in team.lines()
    ]
    stored = b"".join(path.read_bytes() for path in Path(".rag-cache").rglob("*.sqlite3*"))
    for text in (KEY, "handbook", "Content-Length"):
        assert text.encode() not in stored + team.recordings.read_bytes()


def test_variants_pay_once_for_a_prompt_that_they_share(team):
    ini = Path("pytest.ini")
    ini.write_text(ini.read_text().replace("rag_system = bot:answer", ""))
    team.project.write(
        "conftest.py",
        """
        import bot, pytest

        @pytest.fixture(scope="session", params=["xx", "yy"])
        def rag_system(request):
            return lambda question: f"{bot.answer(question)} {request.param}"
        """,
    )
    team.save(repeats=1)
    assert team.model.calls() == {"model": CASES, "judge": 2 * CASES}
    team.save("-k", "xx", repeats=1)
    team.run(AGAINST).agrees("passed")
    assert team.model.calls() == {}


def test_saving_without_replay_drops_the_recordings_that_no_longer_fit(team):
    team.save(repeats=1)
    assert team.save("--rag-replay=none", repeats=1).suite["replay"] is None
    assert team.model.calls()["model"] == CASES
    assert not team.recordings.exists()
    run = team.run(AGAINST)
    assert "baseline.json has no recordings" in run.output
    assert {case["prompts_changed"] for case in run.cases.values()} == {None}


def test_accept_takes_the_recordings_from_the_report_alone(team):
    team.save()
    team.change(context="'misleading' if n < 2 else 'staff'")
    team.run(AGAINST)
    shutil.rmtree(".rag-cache")
    accept = ["accept", "rag-report/report.json", "--baseline=baseline.json"]
    assert main([*accept, "--case=c0", "--case=c1"]) == 0
    assert len(team.lines()) == 1 + 2 * (3 * (CASES - 2) + 2)
    team.is_free_and_unchanged()
    team.recordings.unlink()
    assert main(accept) == 0
    assert len(team.lines()) == 1 + 2 * CASES
    team.is_free_and_unchanged()
    shutil.copy("rag-report/report.json", "old.json")
    team.run("--rag-baseline=old.json").agrees("passed")
    assert team.model.calls() == {}


def test_merge_saves_the_recordings_of_every_shard(team, capsys):
    for shard in (1, 2):
        team.run(f"--rag-shard={shard}/2", "--rag-repeats=2")
        shutil.copy("rag-report/report.json", f"{shard}.json")
    shutil.rmtree(".rag-cache")
    assert main(["merge", "1.json", "2.json", "--save-baseline=baseline.json"]) == 0
    assert f"Replay: 0 calls replayed, {2 * CASES} sent" in capsys.readouterr().out
    team.is_free_and_unchanged()


def test_a_resumed_run_saves_the_recordings_of_its_first_part(team):
    team.model.spoil = lambda request, reply: None if "q 9" in request.text else reply
    team.run(SAVE, "-k", "not judge").agrees("failed")
    team.model.spoil = lambda request, reply: reply
    run = team.run(SAVE, "--rag-resume", cold=False).agrees("passed")
    assert run.suite["replay"] == {"replayed": 0, "sent": 1}
    team.is_free_and_unchanged()


def test_a_fork_with_no_key_gets_a_whole_verdict_until_a_prompt_changes(team, monkeypatch):
    team.save(repeats=1)
    # As if the judge were one of those that are known to need a key.
    monkeypatch.setattr(
        "pytest_rag.judge.client.find_endpoint",
        lambda options: Endpoint(team.model.url, missing_key="OPENAI_API_KEY"),
    )
    assert team.is_free_and_unchanged().suite["metrics"]["correctness"]["n"] == CASES
    team.run(AGAINST, "--rag-replay=none").rejects("needs a key")
    team.change(after="text + '!'")
    assert "needs a key" in team.run(AGAINST).agrees("failed").output
    assert team.model.calls() == {}


def test_a_damaged_file_costs_calls_and_changes_no_score(team):
    team.save(repeats=1)
    header, *lines = team.lines()
    # The model's reply to c0, and one to the same request that says something else.
    (own,) = (line for line in lines if '"c0"' in line and "chat.completion" in line)
    others, altered = [line for line in lines if line != own], own.replace("a0 #", "wrong #")
    conflict = ["<<<<<<< HEAD", altered, "=======", own, ">>>>>>> main"]
    for content, lost, notice in [
        ([header, *others, own[:-20]], 1, "is truncated or damaged (line 31), so 1 of its 30"),
        ([header, *others, altered], 1, "is not the one that was saved with baseline.json"),
        ([header, *conflict, *others], 0, "has merge-conflict markers (line 2)"),
        (["version https://git-lfs.github.com/spec/v1"], CASES, "is only a Git LFS pointer"),
        (None, CASES, "is missing"),
    ]:
        team.recordings.write_text("\n".join(content or []), encoding="utf-8")
        if content is None:
            team.recordings.unlink()
        run = team.run(AGAINST).agrees("passed")
        assert team.model.calls()["model"] == lost
        assert any(f"baseline.replay.jsonl {notice}" in each for each in run.suite["notices"])
        assert run.cases["c0"]["scores"]["match"]["value"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_opens_as_windows_saves_it(team, encoding):
    team.save(repeats=1)
    team.recordings.write_bytes("\r\n".join(team.lines()).encode(encoding))
    team.is_free_and_unchanged()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--rag-gate=p95(latency)<=2", "a replayed case has no latency"),
        ("--rag-threshold=first_token<=1", "--rag-replay=none"),
        ("--rag-replay=https://api.example.com/v1", "no address, here api.example.com."),
        ("--rag-replay=*.example.com", "each is a host such as"),
        ("--rag-replay=localhost:99999", "each is a host such as"),
    ],
)
def test_usage_errors_come_before_any_call(team, flag, message):
    team.run(flag).rejects(message)
    assert team.model.calls() == {}


def test_a_host_that_is_not_named_is_sent_and_one_that_is_not_asked_gets_a_notice(team):
    for _ in range(2):
        run = team.run("--rag-replay=127.0.0.1:1", "--rag-limit=2", cold=False).agrees("passed")
        assert team.model.calls()["model"] == 2
    assert "--rag-replay names 127.0.0.1:1, but no call" in run.output
    assert all(case["latency"] for case in run.cases.values())
