// The panel that shows one case.

const panel = document.getElementById("case");
let shownRow = null;

function detailsOf(row) {
  return readBlock(`details-${Math.floor(row.place / index.blockSize)}`)[row.place % index.blockSize];
}

/** Opens a case. Previous and Next move among `neighbours`. */
function openCase(row, neighbours) {
  const details = detailsOf(row);
  const focused = panel.open && document.activeElement.name;
  const line = lineOf(row);
  const body = element(
    "div",
    { class: "body" },
    section("The conversation so far", details.history && conversation(details.history)),
    element("h2", { id: "case-title", dir: "auto" }, row.question),
    chips(row),
    explanations(row, details).map((sentence) => element("p", {}, sentence)),
    details.rerun && rerun(details.rerun),
    section("Inputs", details.inputs && element("pre", {}, details.inputs)),
    section(row.flags.includes("violation") ? "Violation" : "Error", row.error && element("pre", { class: "error", dir: "auto" }, row.error)),
    section("Answer", ...answers(row, details)),
    section("Your review", line && reviewControls(line)),
    section("Other variants", otherVariants(row)),
    section("Scores", scoreTable(row, details)),
    section("Gold evidence", goldEvidence(details)),
    section(`Contexts (${count(details.retrieved)}), best first`, contextList(details)),
    section("Citations", details.citations.length > 0 && lines(details.citations)),
    section("Metadata", details.metadata && element("pre", {}, details.metadata)),
    details.cut && element("p", { class: "notice" }, "Long texts and lists are cut here. report.json has them whole."),
  );
  panel.replaceChildren(panelHeader(row, neighbours), body);
  shownRow = row;
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  const buttons = [...panel.querySelectorAll("header button:enabled")];
  (buttons.find((each) => each.name === focused) ?? buttons.at(-1)).focus();
}

function closeCase() {
  panel.close();
  // The link that opened it is gone if the list was drawn again.
  if (document.activeElement === document.body || panel.contains(document.activeElement)) {
    document.querySelector(`tr[data-place="${shownRow.place}"] a`)?.focus();
  }
}

const leaveCase = () => go(listingOf(address()));

function panelHeader(row, neighbours) {
  const place = neighbours.indexOf(row);
  const step = (name, key, other) =>
    keyedButton(name, key, () => go(withCase(caseLink(other)), { replace: true }), { name, disabled: (place < 0 || !other) && "" });
  return element(
    "header",
    {},
    element("a", { href: caseLink(row), title: "The link to this case" }, isolated(row.id)),
    step("Previous", "p", neighbours[place - 1]),
    step("Next", "n", neighbours[place + 1]),
    button("Close", leaveCase, { name: "Close" }),
  );
}

function conversation(turns) {
  const turn = ([role, content]) => element("li", { class: role === "user" && "user" }, element("small", { class: "line" }, role), lines([content]));
  return element("ol", { class: "conversation" }, turns.map(turn));
}

function explanations(row, details) {
  const has = (flag) => row.flags.includes(flag);
  const asked = Math.max(0, ...Object.values(details.scores).map((score) => score.again?.length ?? 0));
  const { drop, miss } = row.causes;
  return [
    has("broken") && ["Broken", `It was steady in the baseline. It fell now, and ${asked ? `each of the ${asked} times that it was asked again` : "in every repeat"}.`],
    has("flaky") && ["Flaky", "Its score differs from one try to the next."],
    has("excused") && !has("broken") && ["Excused", "It fails nothing by itself, as the result of the whole set decides."],
    drop && [`Cause of the drop: ${drop}`, capitalized(index.causes[drop])],
    miss && miss !== drop && [`Cause of the miss: ${miss}`, capitalized(index.causes[miss])],
    has("replayed") && ["Replayed", "The model was not called, as its replies to these prompts were recorded."],
    has("prompts unchanged") && has("got worse") && ["Prompts unchanged", "Look at the code after the model."],
  ]
    .filter(Boolean)
    .map(([name, sentence]) => [element("b", {}, `${name}. `), sentence]);
}

const capitalized = (clause) => `${clause[0].toUpperCase()}${clause.slice(1)}.`;

function otherVariants(row) {
  const { group, focus } = index.suites[row.suite];
  const others = index.rows.filter((other) => other !== row && other.id === row.id && index.suites[other.suite].group === group);
  const item = (other) =>
    element(
      "li",
      {},
      element(
        "p",
        { class: "chips" },
        element("a", { href: caseLink(other) }, isolated(index.suites[other.suite].name)),
        statusBadge(other),
        scoreOf(other, focus).text && element("small", {}, isolated(focus), " ", scoreOf(other, focus).text),
      ),
      element("p", { class: "passage", dir: "auto" }, other.error ?? spelt(other.answer)),
    );
  return others.length > 0 && element("ol", { class: "contexts" }, others.map(item));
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
    index.suites.length > 1 && chip(isolated(index.suites[row.suite].name)),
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
    [row.oldAnswer ? "New answer" : "Answer", answer],
    ["Old answer", row.oldAnswer],
    ["Must contain", lines(details.mustContain ?? [])],
    ["Must not contain", lines(details.mustNotContain ?? [])],
  ]);
  const used = Object.keys(legend).filter((tag) => list.querySelector(tag));
  const meanings = used.map((tag, place) => [place > 0 && " and ", element(tag, {}, legend[tag])]);
  return [list, used.length > 0 && element("small", { class: "line" }, "Marked: ", meanings, ".")];
}

function scoreTable(row, details) {
  const rows = Object.entries(details.scores).map(([metric, score]) => {
    const { text, moved, oldText } = scoreOf(row, metric);
    const missed = details.missed.filter((rule) => ["=", ">=", "<="].some((sign) => rule.startsWith(metric + sign)));
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, isolated(metric)),
      element(
        "td",
        { class: "figure" },
        moved && element("span", { class: "quiet" }, `${oldText} → `),
        element("b", {}, text),
      ),
      element(
        "td",
        {},
        score.failed && [badge("errored", "error"), " "],
        missed.map((rule) => [badge("missed", `misses ${rule}`), " "]),
        isolated(score.reason),
        score.repeats && element("small", { class: "line" }, `Repeats: ${score.repeats.join(", ")}`),
        score.again && element("small", { class: "line" }, `Asked again: ${score.again.join(", ")}`),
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
        context.score && element("small", {}, `score ${context.score}`),
      ),
      element("p", { class: "passage", dir: "auto" }, marked(context.text, passageSpans(context.text, details.evidence), "mark")),
    ),
  );
  return items.length > 0 && element("ol", { class: "contexts" }, items);
}

function rerun(command) {
  const shown = element("pre", {}, command);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(shown);
    // A page served over plain HTTP has no clipboard, and a frame may be refused it.
    const written = navigator.clipboard?.writeText(command).then(() => true, () => false);
    copy.textContent = (await written) ? "Copied" : "Selected: copy it with the keyboard";
  });
  return element("div", { class: "rerun" }, element("small", {}, "Rerun"), shown, copy);
}

panel.addEventListener("click", (event) => event.target === panel && leaveCase());
panel.addEventListener("close", () => !panel.open && address().has("case") && leaveCase());
document.addEventListener("keydown", (event) => {
  if (!panel.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("textarea");
  const control = [...panel.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key.toLowerCase());
  if (event.key === "Escape") {
    event.preventDefault();
    if (isTyping) panel.querySelector("[data-key=g]").focus();
    else leaveCase();
  } else if (control && !isTyping) {
    event.preventDefault();
    control.click();
  }
});
