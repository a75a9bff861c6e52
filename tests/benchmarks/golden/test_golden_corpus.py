import pytest

from pytest_rag.base.errors import UsageError
from pytest_rag.benchmarks.golden.corpus import read_corpus
from pytest_rag.reading.documents import html_text
from support.golden import loaded, saved

PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /Contents 4 0 R /MediaBox [0 0 99 99] /Resources
<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 32>> stream
BT /F 9 Tf (Open at nine.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""


def contents(corpus):
    return [(document.id, document.title, document.text) for document in corpus]


def test_a_folder(tmp_path):
    saved(tmp_path, "docs/faq/returns.md", "# Returns\r\n30 days.")
    saved(tmp_path, "docs/a.HTML", "<title>A &amp; B</title><script>x</script><p>Hi</p>")
    saved(tmp_path, "docs/hours.pdf", PDF)
    saved(tmp_path, "docs/old.txt", "Café".encode("cp1252"))
    for name in (".git/HEAD.txt", "logo.png", "~$draft.txt"):
        saved(tmp_path, f"docs/{name}", "left out")
    golden = saved(tmp_path, "g.csv", "question,answer\nWhen?,nine\n")
    dataset = loaded(golden, corpus=tmp_path / "docs")
    corpus = dataset.corpora[dataset.cases[0].corpus]
    assert contents(corpus) == [
        ("a.HTML", "A & B", "Hi"),
        ("faq/returns.md", "Returns", "# Returns\n30 days."),
        ("hours.pdf", "hours", "Open at nine."),
        ("old.txt", "old", "Café"),
    ]
    assert [document.path for document in corpus][2] == tmp_path / "docs/hours.pdf"
    assert "leaves out 1 file (logo.png)" in dataset.notices[0]


def test_a_pdf_is_parsed_only_when_its_text_is_read(tmp_path):
    (document,) = read_corpus(saved(tmp_path, "cut.pdf", PDF[:60]))
    with pytest.raises(UsageError, match=r"Can't read the PDF .*cut\.pdf"):
        _ = document.text


def test_a_table(tmp_path):
    path = saved(tmp_path, "docs.csv", "Doc ID;Title;Body;team\n007;Hours;Nine.;ops\n8;;;\n")
    notices = []
    corpus = read_corpus(path, notices)
    assert contents(corpus) == [("007", "Hours", "Nine.")]
    assert next(iter(corpus)).metadata == {"team": "ops"}
    assert "rows with no text (line 3)" in notices[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("docs.csv", "id,text\na,One\na,Two\n", "line 3 repeats the id 'a'"),
        ("docs.csv", "id,Inhalt\na,One\n", "The columns are id, Inhalt"),
        ("docs.jsonl", "", "no documents"),
        ("docs/logo.png", "", "holds no text, Markdown, HTML or PDF"),
    ],
)
def test_bad_corpora(tmp_path, name, content, message):
    saved(tmp_path, name, content)
    with pytest.raises(UsageError, match=message):
        read_corpus(tmp_path / name.partition("/")[0])


def test_html_keeps_words_whole_and_blocks_apart():
    markup = "<h1>Ti<b>tle</b></h1>a\nb<br>c<![x]><table><tr><td>1<td>2</table><pre>x\ny</pre>&lt;3"
    assert html_text(markup) == "Title\na b\nc\n1 2\nx\ny\n<3"
