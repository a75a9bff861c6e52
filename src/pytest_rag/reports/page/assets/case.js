// The panel that shows one case.

const panel = document.getElementById("case");

function detailsOf(row) {
  return readBlock(`details-${Math.floor(row.place / index.blockSize)}`)[row.place % index.blockSize];
}

/** Opens a case. Previous and Next move among `neighbours`. */
function openCase(row, neighbours) {
  const details = detailsOf(row);
  const focused = panel.open && document.activeElement.name;
  const body = element(
    "div",
    { class: "body" },
    element("h2", { id: "case-title", dir: "auto" }, row.question),
    chips(row),
    row.cause && element("p", {}, element("b", {}, `Cause: ${row.cause}`), `, as ${index.causes[row.cause]}.`),
    section("Before the question", details.history && facts(details.history)),
    section("Inputs", details.inputs && element("pre", {}, details.inputs)),
    section(row.flags.includes("violation") ? "Violation" : "Error", row.error && element("pre", { class: "error", dir: "auto" }, row.error)),
    section("Answer", ...answers(row, details)),
    section("Scores", scoreTable(row, details)),
    section("Gold evidence", goldEvidence(details)),
    section(`Contexts (${count(details.retrieved)}), best first`, contextList(details)),
    section("Citations", details.citations.length > 0 && lines(details.citations)),
    section("Metadata", details.metadata && element("pre", {}, details.metadata)),
    section("Rerun", ...rerun(details.rerun)),
    details.cut && element("p", { class: "notice" }, "Long texts and lists are cut here. report.json has them whole."),
  );
  panel.replaceChildren(panelHeader(row, neighbours), body);
  history.replaceState(null, "", caseLink(row));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  const buttons = [...panel.querySelectorAll("header button:enabled")];
  (buttons.find((each) => each.name === focused) ?? buttons.at(-1)).focus();
}

function panelHeader(row, neighbours) {
  const place = neighbours.indexOf(row);
  const step = (name, other) =>
    button(name, () => openCase(other, neighbours), { name, disabled: (place < 0 || !other) && "" });
  return element(
    "header",
    {},
    element("a", { href: caseLink(row), title: "The link to this case" }, isolated(row.id)),
    step("Previous", neighbours[place - 1]),
    step("Next", neighbours[place + 1]),
    button("Close", () => panel.close(), { name: "Close" }),
  );
}

function section(title, ...content) {
  return Boolean(content[0]) && element("section", {}, element("h3", {}, title), content);
}

const lines = (texts) => texts.map((text) => element("div", { dir: "auto" }, text));

function facts(pairs) {
  const known = pairs.filter(([, content]) => content?.length);
  const pair = ([name, content]) => [element("dt", {}, name), element("dd", { dir: "auto" }, content)];
  return known.length > 0 && element("dl", { class: "facts" }, known.map(pair));
}

function chips(row) {
  const chip = (...content) => element("span", { class: "chip" }, content);
  const tones = { "got worse": "worse", "new miss": "worse", "got better": "better" };
  return element(
    "p",
    { class: "chips" },
    statusBadge(row),
    row.flags.map((flag) => (flag in tones ? badge(tones[flag], flag) : !["excused", "broken"].includes(flag) && chip(flag))),
    index.suites.length > 1 && chip(isolated(index.suites[row.suite].id)),
    Object.entries(row.labels).map(([label, value]) => chip(isolated(label), ": ", isolated(value))),
  );
}

/** The gold answers and the answer, with the words in which the nearest two differ. */
function withMarkedWords(row) {
  const comparisons = row.answer ? row.expected.map((gold) => compare(gold, row.answer)) : [];
  const nearest = comparisons.reduce((best, each) => (each.likeness > best.likeness ? each : best), comparisons[0]);
  return {
    golds: row.expected.map((gold, place) =>
      nearest && comparisons[place] === nearest ? marked(gold, unsharedSpans(nearest.one), "del") : gold,
    ),
    answer: nearest ? marked(row.answer, unsharedSpans(nearest.other), "ins") : spelt(row.answer),
    legend: { del: "words missing from the answer", ins: "words not in the gold" },
  };
}

/** In long texts most words differ, so only the sentences that a metric names are marked. */
function withMarkedSentences(row, { weak = [], missing = [] }) {
  const answer = spelt(row.answer);
  return {
    golds: row.expected.map((gold) => marked(gold, passageSpans(gold, missing), "del")),
    answer: marked(answer, passageSpans(answer, weak), "ins"),
    legend: {
      del: "sentences that the answer leaves out or gets wrong",
      ins: "sentences with little support in the contexts",
    },
  };
}

function answers(row, details) {
  const mark = details.weak || details.missing ? withMarkedSentences : withMarkedWords;
  const { golds, answer, legend } = mark(row, details);
  const list = facts([
    ["Expected", row.flags.includes("unanswerable") ? NO_GOLD_ANSWER : lines(golds)],
    [row.oldScores ? "New answer" : "Answer", answer],
    ["Must contain", lines(details.mustContain ?? [])],
    ["Must not contain", lines(details.mustNotContain ?? [])],
    ["Old answer", row.oldScores && spelt(details.oldAnswer)],
  ]);
  const used = Object.keys(legend).filter((tag) => list.querySelector(tag));
  const meanings = used.map((tag, place) => [place > 0 && " and ", element(tag, {}, legend[tag])]);
  return [list, used.length > 0 && element("small", { class: "line" }, "Marked: ", meanings, ".")];
}

function scoreTable(row, details) {
  const rows = Object.entries(details.scores).map(([metric, score]) => {
    const moved = direction(row, metric);
    const missed = details.missed.filter((rule) => ["=", ">=", "<="].some((sign) => rule.startsWith(metric + sign)));
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, isolated(metric)),
      element(
        "td",
        { class: "figure" },
        moved && element("span", { class: "quiet" }, `${number(row.oldScores[metric])} → `),
        element("b", {}, number(row.scores[metric])),
      ),
      element(
        "td",
        {},
        score.failed && [badge("errored", "error"), " "],
        missed.map((rule) => [badge("missed", `misses ${rule}`), " "]),
        isolated(score.reason),
        score.repeats && element("small", { class: "line" }, `Repeats: ${score.repeats.map(number).join(", ")}`),
        score.again && element("small", { class: "line" }, `Asked again: ${score.again.map(number).join(", ")}`),
      ),
    );
  });
  return rows.length > 0 && element("table", {}, element("tbody", {}, rows));
}

function goldEvidence(details) {
  const gold = details.gold.map(([name, rank]) =>
    element("div", {}, rank == null ? badge("missed", "not retrieved") : badge("passed", `rank ${rank}`), " ", isolated(name)),
  );
  const named = new Set(details.gold.map(([name]) => name));
  return facts([
    ["Retrieval", gold],
    ["Lost", lines(details.lost ?? [])],
    ["Ranked lower", lines(details.lowered ?? [])],
    ["Gained", lines(details.gained ?? [])],
    ["Passages", lines(details.evidence.filter((passage) => !named.has(passage)))],
  ]);
}

function contextList(details) {
  const items = details.contexts.map((context, place) =>
    element(
      "li",
      { class: context.gold && "gold" },
      element(
        "p",
        { class: "chips" },
        element("b", {}, `${place + 1}. `, isolated(context.id)),
        context.gold && badge("passed", "gold evidence"),
        context.score != null && element("small", {}, `score ${number(context.score)}`),
      ),
      element("p", { class: "passage", dir: "auto" }, marked(context.text, passageSpans(context.text, details.evidence), "mark")),
    ),
  );
  return items.length > 0 && element("ol", { class: "contexts" }, items);
}

function rerun(command) {
  if (!command) return [];
  const shown = element("pre", {}, command);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(shown);
    // A page served over plain HTTP has no clipboard, and a frame may be refused it.
    const written = navigator.clipboard?.writeText(command).then(() => true, () => false);
    copy.textContent = (await written) ? "Copied" : "Selected: copy it with the keyboard";
  });
  return [shown, copy];
}

panel.addEventListener("click", (event) => event.target === panel && panel.close());
panel.addEventListener("close", () => {
  if (!panel.open) history.replaceState(null, "", location.href.split("#")[0]);
});
