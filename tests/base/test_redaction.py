import base64
import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from pytest_rag import UsageError
from pytest_rag.base.redaction import MASK, Redactor
from pytest_rag.base.text import clip, one_line

KEY = 'Zq7/opal+"<4711>=='


@pytest.mark.parametrize(
    "spelt",
    [
        KEY,
        quote(KEY),
        quote(KEY, safe=""),
        quote_plus(KEY),
        json.dumps(KEY),
        json.dumps(KEY).replace("/", "\\/").replace("+", "\\u002B"),
        html.escape(KEY),
        base64.b64encode(KEY.encode()).decode(),
    ],
)
def test_a_variables_value_is_masked_however_it_is_spelt(monkeypatch, spelt):
    monkeypatch.setenv("WIKI_SECRET", KEY)
    masked = Redactor().message(f"before {spelt} after")
    assert masked.replace('"', "").replace("=", "") == f"before {MASK} after"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", "opal-4711"),
        ("OPENAI_API_KEY_2", "opal-4711"),
        ("DB_PASS", "opal-4711"),
        ("SECRET_KEY_BASE", "opal-4711"),
        ("DATABASE_URL", "postgres://me:opal-4711@db/main"),
    ],
)
def test_the_variables_that_hold_secrets(monkeypatch, name, value):
    assert Redactor().content("it is opal-4711") == "it is opal-4711"
    monkeypatch.setenv(name, value)
    assert Redactor().content("it is opal-4711") == f"it is {MASK}"


@pytest.mark.parametrize(
    "message",
    [
        "https://me:opal@db/x",
        "redis://me:op@opal/opal@db",
        "Authorization:Basic opal",
        "Password = opal",
        "sent Basic opal0pal0pal0pal=",
        "https://h/x?a=1&apiKey=opal&b=2",
        "https://h/x?X-Amz-Signature=opal",
        "https://h/x?sv=1&sig=opal%3D",
        "https://h/x#access_token=opal",
        "https://h/x?key=opal",
        "{'x-api-key': 'opal'}",
        '{"client_secret": "opal opal"}',
        r"{\"password\": \"opal\"}",
        "[(b'authorization', b'Basic opal')]",
        "Authorization: Token opal",
        "api-key: opal",
        "Cookie: session=opal; other=opal",
        "Server=db;Pwd=opal;AccountKey=opal==",
        "Client(api_key='opal')",
        "Bearer opalopalopal1",
        "sk-proj-opalopalopalopal",
        "eyJopalopalopalopal.eyJopalopalopalopal.opalopalopalopal",
    ],
)
def test_the_shapes_of_credentials_in_a_message(message):
    masked = Redactor().message(message)
    assert "opal" not in masked
    assert Redactor().message(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'answer'",
        "Unexpected token: <",
        "max_tokens=512",
        "match[intent_key=billing]>=0.5",
        "Basic authentication failed at http://host:8080/users/@me",
        "https://kb/reset?token=YOUR_TOKEN",
        "--rag-threshold=no_secret=1",
        "sorted(rows, key=len)",
        "http://localhost:8080/a?page=2&design=flat",
    ],
)
def test_other_messages_stay(text):
    assert Redactor().message(text) == text


def test_a_document_may_show_what_a_key_looks_like():
    text = "Send Authorization: Bearer sk-exampleexampleexample to /browse?key=PROJ-12."
    assert Redactor().content(text) == text


def test_an_ordinary_word_is_masked_in_a_text_and_renames_nothing(monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "retrieval")
    assert (Redactor().name("retrieval"), Redactor().content("retrieval")) == ("retrieval", MASK)


def test_no_cut_leaves_a_piece_of_a_secret(monkeypatch):
    secret = "Zq7opalRuby4711Jade"
    monkeypatch.setenv("WIKI_TOKEN", secret)
    pieces = [secret[start : start + 5] for start in range(len(secret) - 4)]
    draw = random.Random(0)
    for _ in range(300):
        text = "x" * draw.randrange(60) + draw.choice([secret, f"https://me:{secret[:-1]}@db"])
        text += " y" * 40
        width = draw.randrange(10, 80)
        ends = f"'{secret[: draw.randrange(19)]}...{secret[draw.randrange(1, 19) :]}'"
        for shown in (clip(text, width), one_line(text, width), Redactor().message(ends)):
            assert not any(piece in shown for piece in pieces), shown


def test_a_usage_error_masks_its_message():
    assert str(UsageError("Can't reach https://me:opal@db")) == f"Can't reach https://{MASK}@db"
