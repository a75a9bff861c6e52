"""Each benchmark's layouts and quirks, on small invented files."""

import json
import re
from pathlib import Path

import pytest

from pytest_rag import UsageError
from pytest_rag.benchmarks.registry import built_in
from pytest_rag.cli.main import main
from pytest_rag.systems.adapter import Needs, System
from support import layouts
from support.layouts import array, hotpot, hotpot_on_hub, lines, parquet, pdf, zipped


def documents(dataset, case=None):
    return {each.id: each for each in dataset.corpora[(case or dataset.cases[0]).corpus]}


def test_the_demos_gold_is_in_its_corpus(load):
    dataset = load("demo")
    corpus = documents(dataset)
    assert (len(dataset.cases), len(corpus), dataset.metrics[0]) == (40, 60, "match")
    assert {case.labels["type"] for case in dataset.cases} == {
        "single-hop",
        "multi-hop",
        "unanswerable",
    }
    for case in dataset.cases:
        assert bool(case.expected) == bool(case.relevant) == case.answerable
        for id, passage in zip(case.relevant, case.evidence, strict=True):
            assert passage in corpus[id].text
        assert not case.expected or case.expected[0] in case.evidence[-1]


def test_hotpotqas_three_layouts_give_the_same_cases(load):
    official = load("hotpotqa", array([hotpot()]))
    (case,) = official.cases
    assert case.evidence == ["It stands on river 0.", "The river ends in Bay 0."]
    assert case.relevant == {"Mill 0": 1, "River 0": 1}
    assert case.gold == {"supporting_facts": [["Mill 0", 1], ["River 0", 0]]}
    assert case.labels == {"type": "bridge", "level": "hard"}
    assert documents(official)["Mill 0"].text == "It grinds oats. It stands on river 0."
    for content in (lines([hotpot_on_hub()]), parquet([hotpot_on_hub()])):
        other = load("hotpotqa", content)
        assert other.cases == official.cases
        assert other.corpora["all"].key == official.corpora["all"].key


def test_hotpotqas_odd_sentences_titles_and_spaces(load):
    title = "AC/DC &amp; Co"
    facts = [[title, 2], [title, 902], [title, -1]]
    row = hotpot(question=" Who? ", context=[[title, ["A.", " ", " C."]]], supporting_facts=facts)
    dataset = load("hotpotqa", array([row]))
    (case,) = dataset.cases
    assert (case.question, case.evidence, list(case.relevant)) == ("Who?", ["C."], [title])
    assert documents(dataset)[title].metadata["sentences"] == ("A.", " ", " C.")
    assert "1 of 1 question: a supporting fact names a sentence" in dataset.notices[0]


def test_fullwiki_gets_a_warning_with_the_count(load):
    rows = [hotpot(0), hotpot(1, context=[]), hotpot(2, context=hotpot(2)["context"][:2])]
    dataset = load("hotpotqa", array(rows))
    (notice,) = dataset.notices
    assert "2 of 3 questions: a gold paragraph is not in the row's context" in notice
    assert dataset.cases[1].relevant == {"Mill 1": 1, "River 1": 1}


def test_a_title_with_several_texts_keeps_each_and_points_at_the_right_one(load):
    def row(number, text, gold):
        facts = [["Mill", 0]] if gold else []
        return hotpot(number, context=[["Mill", [text]]], supporting_facts=facts)

    rows = [row(0, "Old.", False), row(1, "New.", True), row(2, "Odd.", True), row(3, "New.", True)]
    dataset = load("hotpotqa", array(rows))
    corpus = documents(dataset)
    assert sorted(each.text for each in corpus.values()) == ["New.", "Odd.", "Old."]
    assert corpus["Mill"].text == "New."
    for case in dataset.cases:
        assert [corpus[id].text for id in case.relevant] == case.evidence


def test_each_question_can_have_its_own_paragraphs(load):
    dataset = load("hotpotqa(corpus=per-question)", array([hotpot(0), hotpot(1)]))
    assert list(documents(dataset, dataset.cases[1])) == ["Inn 1", "Mill 1", "River 1"]


def test_2wiki_joins_with_spaces_and_keeps_triples_in_either_layout(load):
    mill = ["Mill", ["It grinds.", "It is old."]]
    row = hotpot(context=[mill, mill, ["MILL", ["A band."]]], supporting_facts=[["Mill", 1]])
    row |= {"evidences": [["Mill", "age", "old"]], "answer_id": None, "evidences_id": []}
    as_text = {key: json.dumps(v) if isinstance(v, list) else v for key, v in row.items()}
    for content in (array([row]), lines([as_text])):
        dataset = load("2wiki", content)
        texts = {id: each.text for id, each in documents(dataset).items()}
        assert texts == {"Mill": "It grinds. It is old.", "MILL": "A band."}
        assert dataset.cases[0].evidence == ["It is old."]
        assert dataset.cases[0].gold["reasoning"] == ["Mill | age | old"]


def test_a_split_without_answers_gets_a_warning(load):
    dataset = load("2wiki", array([hotpot(answer="", supporting_facts=[], evidences=[])]))
    assert (dataset.cases[0].expected, dataset.cases[0].gold) == ([], {})
    assert "no gold answer" in dataset.notices[0]


def test_musique_tells_paragraphs_apart_and_leaves_out_twins(load):
    texts = {"It grinds.": True, "It is a band.": False, "It is in Saltby.": True}
    row = {
        "id": "3hop1__1_2",
        "question": "Where?",
        "answer": "Saltby",
        "answer_aliases": ["Saltby village"],
        "answerable": True,
        "paragraphs": [
            {"idx": 0, "title": "Mill", "paragraph_text": text, "is_supporting": gold}
            for text, gold in texts.items()
        ],
        "question_decomposition": [
            {"question": "What grinds?", "answer": "Mill", "paragraph_support_idx": 0},
            {"question": "#1 >> place", "answer": "Saltby", "paragraph_support_idx": None},
        ],
    }
    dataset = load("musique", lines([row, {**row, "answerable": False}]))
    (case,), corpus = dataset.cases, documents(dataset)
    assert len(corpus) == 3
    assert [corpus[id].text for id in case.relevant] == ["It grinds.", "It is in Saltby."]
    assert case.expected == ["Saltby", "Saltby village"]
    assert case.labels == {"hops": "3", "type": "3hop1"}
    assert case.gold["reasoning"] == ["What grinds? | Mill", "Mill >> place | Saltby"]
    assert "Left out 1 of 2 questions" in dataset.notices[0]


def test_multihop_rag(load, put):
    dataset = load("multihop-rag", put(layouts.multihop()) / "MultiHopRAG.json")
    asked, null = dataset.cases
    assert (len(asked.evidence), asked.relevant) == (2, {"Ferry late": 1})
    assert (null.answerable, null.expected, null.labels) == (False, [], {"type": "null_query"})
    assert documents(dataset)["Ferry late"].metadata == {
        "source": "The Packet",
        "published_at": "2023-10-01",
        "url": "packet/1",
    }
    assert dataset.notices == []


def test_multihop_rag_makes_no_corpus_of_its_gold(load):
    dataset = load("multihop-rag", layouts.multihop()["MultiHopRAG.json"])
    assert (dataset.corpora, dataset.cases[0].corpus) == ({}, None)
    assert "multihop-rag: there is no corpus.json" in dataset.notices[0]


def test_a_corpus_that_the_user_names_is_not_missed(load, put):
    folder = put({"docs/ferry.txt": b"The ferry was late."})
    questions = layouts.multihop()["MultiHopRAG.json"]
    assert load("multihop-rag", questions, corpus=folder / "docs").notices == []


@pytest.mark.parametrize("form", ["named", "named, still packed", "folder", "zip"])
def test_beir_takes_the_splits_queries_and_the_whole_corpus(load, put, form):
    packed = zipped(layouts.beir("scifact/"))
    folder = put({**layouts.beir("mine/"), "zips/scifact.zip": packed})
    arguments = {
        "named": ("beir:scifact", folder / "mine"),
        "named, still packed": ("beir:scifact", folder / "zips"),
        "folder": (folder / "mine",),
        "zip": (folder / "zips/scifact.zip",),
    }[form]
    dataset = load(*arguments, limit=1)
    (case,) = dataset.cases
    assert (case.id, case.relevant, case.expected) == ("1", {"007": 2, "8": 0}, [])
    assert {id: each.title for id, each in documents(dataset).items()} == {"007": "Otters", "8": ""}
    assert (dataset.metrics[0], dataset.info.split) == ("ndcg@10", "test")
    assert [case.id for case in load(*arguments, split="train").cases] == ["2"]


@pytest.mark.parametrize("copy", [".", "scifact", "scifact/qrels/test.tsv"])
def test_one_beir_set_is_not_reported_as_another(load, put, copy):
    with pytest.raises(UsageError, match="test split of beir:scifact"):
        load("beir:nfcorpus", put(layouts.beir("scifact/")) / copy)


def test_beir_asks_for_the_folder_when_given_its_queries(load, put):
    with pytest.raises(UsageError, match="Name the folder"):
        load("beir:scifact", put(layouts.beir()) / "queries.jsonl")


def test_beir_tells_of_absent_documents_and_shared_ids(load):
    files = layouts.beir()
    files["corpus.jsonl"] = lines([{"_id": "1", "text": "What do otters eat?"}])
    dataset = load("beir:arguana", files)
    assert "lacks 1 relevant document, such as '007'" in dataset.notices[0]
    assert "1 query has the id of a document" in dataset.info.departures[0]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("corpus.jsonl", lambda content: content[:-9], "corpus.jsonl"),
        ("qrels/test.tsv", lambda content: content + b"1\t9\n", "line 4"),
        ("qrels/test.tsv", lambda content: content + b"77\t8\t1\n", "such as '77'"),
    ],
)
def test_a_damaged_beir_file_is_rejected_before_the_run(load, name, damage, message):
    files = layouts.beir()
    with pytest.raises(UsageError, match=message):
        load("beir:scifact", {**files, name: damage(files[name])})


def uda(subset, folder, header, *rows):
    table = "\n".join([f"doc_name|q_uid|question|{header}", *rows]) + "\n"
    return {
        f"qa/{subset}_qa.csv": table.encode(),
        f"src_doc_files/{folder}/1912.01210.pdf": pdf("Sales were 129 million."),
    }


def test_uda_gives_the_pdf_and_its_text_on_demand(load, put):
    rows = ["1912.01210|a/1.pdf-1|Sales?||-0.26689", "other|b|Costs?|380|3.8"]
    folder = put(uda("fin", "fin_docs", "answer_1|answer_2", *rows))
    dataset = load("uda", folder / "qa/fin_qa.csv")
    (case,), (document,) = dataset.cases, documents(dataset).values()
    assert (dataset.info.name, dataset.metrics) == ("uda:fin", ("numeric",))
    assert case.gold == {"subset": "fin", "exe_answer": "-0.26689"}
    assert document.path == folder / "src_doc_files/fin_docs/1912.01210.pdf"
    document.path.write_bytes(pdf("Read late."))
    assert document.text.strip() == "Read late."
    assert dataset.notices == ["uda:fin: Left out 1 of 2 questions: the PDF is not in the data."]


@pytest.mark.parametrize(
    ("subset", "folder", "header", "cells", "expected"),
    [
        (
            "paper_tab",
            "paper_docs",
            "answer_1|answer_2|answer_3",
            '?|None|"a|b\nc"| ',
            ["None", "a|b\nc"],
        ),
        (
            "feta",
            "wiki_feta_docs/pdfs",
            "answer|doc_url",
            "In 2000?\r|She sang.|url",
            ["She sang."],
        ),
        (
            "nq",
            "wiki_nq_docs/pdfs",
            "short_answer|long_answer|doc_url",
            "?||Long.|a&amp;b",
            ["Long."],
        ),
        (
            "tat",
            "tat_docs",
            "answer|answer_scale|answer_type",
            "?|['129']|million|span",
            ["129 million"],
        ),
        (
            "tat",
            "tat_docs",
            "answer|answer_scale|answer_type",
            "?|['1%', '2%']|percent|span",
            ["1%, 2%"],
        ),
    ],
)
def test_udas_answers(load, subset, folder, header, cells, expected):
    files = uda(subset, folder, header, f"1912.01210|-6718102858366318183|{cells}")
    (case,) = load(f"uda:{subset}", files).cases
    assert (case.id, case.corpus, case.expected) == ("-6718102858366318183", "1912.01210", expected)


def test_udas_papers_get_their_marked_passages(load):
    files = uda("paper_text", "paper_docs", "answer_1|answer_2|answer_3", "1912.01210|q|?|No| | ")
    marks = [{"highlighted_evidence": []}, {"highlighted_evidence": ["Sales were low."]}]
    files["more/paper_text_qa.json"] = array({"1912.01210": [{"q_uid": "q", "evidence": marks}]})
    assert load("uda:paper_text", files).cases[0].evidence == ["Sales were low."]


@pytest.mark.parametrize(
    ("row", "message"),
    [("q|?|['1'|x|span", "the answer in line 2"), ("q|?|['1']", "line 2: it has 4 cells")],
)
def test_a_bad_uda_row_is_rejected(load, row, message):
    with pytest.raises(UsageError, match=message):
        load(
            "uda:tat",
            uda("tat", "tat_docs", "answer|answer_scale|answer_type", f"1912.01210|{row}"),
        )


def test_locomo_has_a_corpus_of_turns_for_each_conversation(load):
    dataset = load("locomo", array([layouts.locomo("one"), layouts.locomo("two")]))
    case = dataset.cases[1]
    turns = documents(dataset, case)
    assert (case.expected, case.evidence) == (["2021"], ["Ann: I moved to two in 2021."])
    assert (case.gold, case.labels["type"]) == ({"category": 2}, "temporal")
    assert list(turns) == ["D2:1", "D2:2", "D10:5"]
    assert (turns["D10:5"].title, turns["D10:5"].text) == (
        "noon on 3 June, 2023",
        "Ann: Look! [shares a photo of a kite]",
    )


def test_locomos_mistyped_evidence_repeats_and_adversarial_rows(load):
    spellings = [["D2:1; D2:2"], ["D2:2 D10:5"], ["D:2:1", "D10:05"], ["D"], ["D4:36"], []]
    qa = [{"question": "Why?", "answer": "so", "category": 1, "evidence": s} for s in spellings]
    qa.append({"question": "Who?", "adversarial_answer": "Bo", "category": 5, "evidence": ["D2:1"]})
    dataset = load("locomo", array([layouts.locomo(qa=qa)]))
    *asked, adversarial = dataset.cases
    assert [" ".join(case.relevant) for case in asked] == [
        *("D2:1 D2:2", "D2:2 D10:5", "D2:1 D10:5"),
        *("", "", ""),
    ]
    assert (adversarial.answerable, adversarial.expected) == (False, [])
    assert "5 repeated questions" in dataset.notices[0]
    assert "2 of 7 questions: some evidence names no turn" in dataset.notices[1]


def test_longmemeval_shows_the_system_nothing_that_gives_the_gold_away(load):
    names = ["aaaa1111", "aaaa1111_abs", "gpt4_bbbb2222_abs"]
    dataset = load("longmemeval", array([layouts.longmemeval(name) for name in names]))
    asked, *unanswerable = dataset.cases
    chats = documents(dataset, asked)
    assert [each.text[6:9] for each in chats.values()] == ["Hel", "I o", "Aga"]
    assert (asked.id, asked.expected, asked.evidence) == (names[0], ["3"], ["I own 3 kites."])
    assert list(asked.relevant) == [list(chats)[1]]
    assert not re.search(
        "answer", repr([(c.id, c.title, c.text, c.metadata) for c in chats.values()])
    )
    for case, name in zip(unanswerable, names[1:], strict=True):
        shown = System(lambda question, case_id: case_id, Needs()).request(case)()
        assert re.fullmatch(r"(gpt4_)?[0-9a-f]{8}", shown)
        assert (case.answerable, case.expected, case.relevant) == (False, [], {})
        assert case.id == name
        assert dataset.corpora[case.corpus].key == dataset.corpora[asked.corpus].key


def test_nq_reads_html_by_byte_offsets(load):
    rows = [
        layouts.natural_question("1"),
        layouts.natural_question("2", short=[], yes_no=0),
        layouts.natural_question("3", short=[]),
    ]
    dataset = load("nq", {"dev/validation-00000-of-00001.parquet": parquet(rows)})
    assert [case.expected for case in dataset.cases] == [["Łódź"], ["no"]]
    assert dataset.cases[0].evidence == ["The mill is in Łódź."]
    (page,) = documents(dataset).values()
    assert page.text.split() == ["Żółć", "comes", "first.", "The", "mill", "is", "in", "Łódź."]
    assert "Left out 1 of 3 questions" in dataset.notices[0]


def test_nq_reads_the_simplified_layout(load):
    annotation = {
        "annotation_id": 2**64 - 1,
        "yes_no_answer": "NONE",
        "long_answer": {"start_token": 3, "end_token": 9},
        "short_answers": [{"start_token": 6, "end_token": 8}],
    }
    row = {
        "example_id": -5328212470870865242,
        "question_text": "where",
        "document_text": "<H1> Mill </H1> <P> It is\xa0in Port Averil </P>",
        "document_url": "wiki/index.php?title=Old_Mill&amp;oldid=8",
        "annotations": [annotation],
    }
    (case,) = load("nq", lines([row])).cases
    assert (case.id, case.expected) == ("-5328212470870865242", ["Port Averil"])
    assert (case.evidence, case.relevant) == (["It is\xa0in Port Averil"], {"Old Mill": 1})


def test_nq_open_has_lists_of_answers_and_no_corpus(load):
    dataset = load("nq-open", lines([{"question": "when", "answer": ["May\xa01", "---"]}]))
    assert (dataset.cases[0].expected, dataset.corpora) == (["May 1", "---"], {})
    assert dataset.metrics[0] == "em"


def squad(*questions):
    paragraphs = [{"context": "It is oats.", "qas": questions}, {"context": "Other.", "qas": []}]
    return array({"version": "v2.0", "data": [{"title": "Old_Mill", "paragraphs": paragraphs}]})


def test_squad_v2_never_takes_a_plausible_answer_as_gold(load, put):
    oats = [{"text": "oats", "answer_start": 6}] * 2
    impossible = {"answers": [], "plausible_answers": oats, "is_impossible": True}
    content = squad(
        {"id": "a", "question": "What?", "answers": oats},
        {"id": "b", "question": "?", **impossible},
    )
    dataset = load("squad", put({"dev-v2.0.json": content}) / "dev-v2.0.json")
    asked, unanswerable = dataset.cases
    assert (dataset.info.name, dataset.info.version) == ("squad:v2", "2.0")
    assert dataset.metric_options["f1"] == {"style": "squad2"}
    assert (asked.expected, asked.evidence) == (["oats"], ["It is oats."])
    assert [documents(dataset)[id].title for id in asked.relevant] == ["Old Mill"]
    assert (unanswerable.answerable, unanswerable.expected) == (False, [])
    assert len(documents(load("squad:v2", content, limit=1))) == 2
    with pytest.raises(UsageError, match="squad:v2"):
        load("squad", content)


@pytest.mark.parametrize("benchmark", built_in().values(), ids=built_in())
def test_a_benchmark_is_described_pinned_and_documented(benchmark, capsys):
    assert all([benchmark.citation, benchmark.licence, benchmark.version, benchmark.size])
    for download in (each for edition in benchmark.editions for each in edition.downloads):
        assert re.fullmatch(r"|[0-9a-f]{32}|[0-9a-f]{64}", download.checksum)
        at_a_commit = re.search("[0-9a-f]{40}", download.revision or download.urls[0])
        assert download.checksum or at_a_commit
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")
    (row,) = re.findall(rf"^\| `{benchmark.name}[`:].*", page, re.MULTILINE)
    assert f"`{benchmark.metrics[0]}`" in row
    assert benchmark.licence.split(";")[0] in row
    assert main(["list", "benchmarks"]) == 0
    listing = re.sub(r"-\n +", "-", capsys.readouterr().out)
    assert [subset for subset in benchmark.subsets if subset not in listing] == []
