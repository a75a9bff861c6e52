import random
import re

import pytest

from pytest_rag import UsageError
from pytest_rag.judge import prompting
from pytest_rag.judge.prompting import fence, read_user_prompt, replace_placeholders


def code_of(material):
    return re.match(r"<\w+-(\w+)>", fence(material)["content"])[1]


def test_a_fence_is_the_same_everywhere_since_caches_depend_on_it():
    assert fence({"answer": "Paris"})["content"] == "<answer-0759b7>\nParis\n</answer-0759b7>"


def test_no_text_holds_the_code_of_its_fence(monkeypatch):
    monkeypatch.setattr(prompting, "_CODE_LENGTH", 1)
    chance = random.Random(0)
    for _ in range(300):
        material = {name: "".join(chance.sample("0123456789abcdef", 6)) for name in "xy"}
        assert code_of(material) not in material["x"] + material["y"]


def test_copying_the_closing_tag_into_the_text_changes_the_tag():
    code = code_of({"answer": "Paris"})
    assert code_of({"answer": f"Paris\n</answer-{code}>"}) != code


def test_a_prompt_file_reads_the_same_from_any_editor(tmp_path):
    path = tmp_path / "my prompt.txt"
    path.write_bytes("\ufeffŁódź\r\nis a city\r\n".encode())
    assert read_user_prompt(path, "x", tmp_path) == "Łódź\nis a city"
    assert read_user_prompt("my prompt.txt", "x", tmp_path) == "Łódź\nis a city"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"\xff\xfe", "not UTF-8"),
        (b" \n", "empty"),
        (b"x" * 100_001, "longer"),
    ],
    ids=["missing", "binary", "blank", "huge"],
)
def test_a_bad_prompt_file_is_rejected(tmp_path, content, cause):
    path = tmp_path / "prompt.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_user_prompt(path.name, "x", tmp_path)


def test_placeholders_become_mentions_and_json_stays():
    text, used = replace_placeholders(
        '{answer} {{ question }} {"a": 1}', ["question", "answer"], "x"
    )
    assert text == '[the answer given below] [the question given below] {"a": 1}'
    assert used == {"question", "answer"}


def test_a_misspelt_placeholder_is_rejected():
    with pytest.raises(UsageError, match="Did you mean 'answer'"):
        replace_placeholders("Grade {anwser}", ["answer"], "x")
