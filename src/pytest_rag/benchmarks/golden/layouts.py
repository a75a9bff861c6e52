"""What we know of other tools' files, beyond the names of their columns."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pytest_rag.reading.findings import Remark


class Layout(NamedTuple):
    """What --rag-columns would have to say. A row's own column for the same thing wins."""

    tool: str
    marks: str
    """The columns that a row must have, with spaces between them."""
    columns: Mapping[str, str] = {}
    """From a plain name to a JMESPath expression."""
    covers: str = ""
    """The columns that are then read no further."""
    when: str = ""
    """A JMESPath condition on the row."""
    remark: Remark | None = None
    skips_the_row: bool = False

    def column_for(self, role: str) -> str:
        return f"{self.tool}'s {role}"


_LAST = "conversationTurns[-1]"
_FACTS = "{0}expected_facts && join(' ', to_array({0}expected_facts))"
_DOCUMENTS = "{0}expected_retrieved_context[].not_null(doc_uri, @)"
_PASSAGES = "{0}expected_retrieved_context[].content"
_RESPONSE = "not_null(outputs.response, outputs.answer, outputs.output, outputs)"
_LANGSMITH = "outputs && !expectations && !reference_outputs && !referenceOutputs"

LAYOUTS = (
    Layout(
        "Bedrock",
        "conversationTurns",
        {
            "question": f"join('', {_LAST}.prompt.content[].text || `[]`)",
            "history": "conversationTurns[:-1].[prompt, referenceResponses[0] || output.text]",
            "answer": f"{_LAST}.referenceResponses[].content[].text",
            "evidence": f"{_LAST}.referenceContexts[].content[].text",
            "actual_output": f"{_LAST}.output.text",
            "retrieved_contexts": (
                f"{_LAST}.output.[retrievedPassages, retrievedResults][]"
                ".retrievalResults[].content.text"
            ),
        },
        covers="conversationTurns",
    ),
    Layout("MLflow", "outputs expectations", {"actual_output": _RESPONSE}, covers="outputs"),
    Layout("LangSmith run", "outputs reference_outputs", {"actual_output": _RESPONSE}, "outputs"),
    Layout("MLflow", "request", {"question": "request"}, covers="request"),
    *(
        layout
        for mark, within in (("", ""), ("expectations", "expectations."))
        for layout in (
            Layout(
                "MLflow",
                mark or "expected_facts",
                {"answer": _FACTS.format(within)},
                covers="expected_facts",
            ),
            Layout(
                "MLflow",
                mark or "expected_retrieved_context",
                {"doc_ids": _DOCUMENTS.format(within), "evidence": _PASSAGES.format(within)},
                covers="expected_retrieved_context",
            ),
            Layout(
                "MLflow",
                mark or "request guidelines",
                when=f"{within}guidelines",
                remark=Remark("guidelines are not checked", "An llm_judge can grade by them."),
            ),
        )
    ),
    Layout(
        "LangSmith run",
        "reference_outputs",
        {"answer": "reference_outputs.not_null(output, response, text, messages)"},
        covers="output response text reference_outputs.messages",
    ),
    Layout(
        "LangSmith",
        "inputs outputs",
        {"answer": "outputs.not_null(output, text, messages, message)"},
        covers="output text outputs.messages message",
        when=_LANGSMITH,
    ),
    Layout(
        "LangSmith",
        "inputs outputs",
        {"answer": "outputs.not_null(response, result)"},
        covers="response result",
        when=_LANGSMITH,
        remark=Remark(
            "`outputs` is taken as the gold answer, as in a LangSmith data set",
            "If it is a system's response, say --rag-columns answer=none to leave it out.",
        ),
    ),
    Layout(
        "Langfuse",
        "input expected_output status",
        when="status == 'ARCHIVED'",
        remark=Remark("archived items are left out, as in Langfuse"),
        skips_the_row=True,
    ),
    Layout("LlamaIndex", "query query_by", covers="query_by reference_answer_by"),
    Layout("MTRAG", "input targets", {"answer": "targets"}, covers="targets"),
    Layout(
        "MTRAG",
        "input targets contexts",
        {
            "evidence": "contexts[].text",
            "doc_ids": "contexts[].document_id",
            "content": "contexts[].{id: document_id, text: text}",
            "answerable": "!contains(to_array(answerability || Answerability), 'UNANSWERABLE')",
        },
        covers="contexts",
        when="contexts == `[]` || contexts[0].document_id",
    ),
    Layout(
        "Chroma",
        "references",
        {"evidence": "references[].not_null(content, text, quote)"},
        covers="references",
        when="references[0].not_null(start_index, start, start_char, offset, span) != `null`",
    ),
    Layout(
        "ragas",
        "ground_truth",
        {"answerable": "`false`"},
        when="ground_truth == 'nan'",
        remark=Remark("a gold answer of nan is ragas' mark of an unanswerable question"),
    ),
    Layout(
        "Azure",
        "truth",
        when="ends_with(to_string(truth), ']') && !starts_with(to_string(truth), '[')",
        remark=Remark("a citation in brackets counts as a part of its gold answer"),
    ),
    Layout(
        "promptfoo",
        "vars metadata",
        when="metadata.conversationId",
        remark=Remark(
            "rows that share a conversationId are each asked alone",
            "Give each its earlier turns in a variable named history.",
        ),
    ),
)

GOLD_OUTPUTS = "LangSmith's answer"
RECORDED_OUTPUTS = ("MLflow's actual_output", "LangSmith run's actual_output")
"""The two readings of a column `outputs`."""

INPUT_HOLDERS = "vars input inputs"
GOLD_HOLDERS = "outputs expected expected_output expectations reference_outputs"
LABEL_HOLDERS = "metadata additional_metadata custom_column_key_values labels"
"""An object in one of these holds more columns."""

FLATTENED = re.compile(r"(?:(input|output|reference_output|expectation)s?[._]|reference\.)(.+)")
"""How LangSmith and pandas name those inner columns in a table."""

KEYED_BY_ID = ("queries", "relevant_docs", "corpus")
"""LlamaIndex's embedding data sets are one object with these three."""

NO_ANSWER = "The answer to given question is not present in context"
PASSAGE_PREFIX = re.compile(r"\A<\d+-hop>\s*")
"""ragas writes both."""

ASSERTIONS = {
    "answer": "equals factuality similar contains icontains contains-any icontains-any",
    "must_contain": "contains icontains contains-all icontains-all",
    "must_not_contain": "not-contains not-icontains not-contains-any not-icontains-any",
    "unanswerable": "is-refusal",
}
"""What promptfoo's assertions become. Only a row's first can be its answer."""

ASSERTION_TYPE = (
    r"equals|factuality|similar(?::(?:cosine|dot|euclidean))?|i?contains(?:-[a-z]+)?|is-[a-z-]+"
    r"|regex|fn|eval|javascript|python|ruby|starts-with|grade|g-eval|[a-z]+-rubric|classifier"
    r"|model-graded-[a-z]+|context-[a-z]+|[a-z]+-relevance|levenshtein|rouge-[nls]|bleu|gleu"
    r"|meteor|latency|cost|perplexity(?:-score)?|webhook|file|moderation|guardrails|word-count"
    r"|finish-reason|tool-call-f1|skill-used|trace-[a-z-]+|trajectory:[a-z-]+|select-best"
)
