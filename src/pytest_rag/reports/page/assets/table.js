// The table of cases: search, filters and sorting.

const ROWS_AT_A_TIME = 25;
const MOST_VALUES_OF_A_LABEL = 200;

const form = document.getElementById("filters");
const table = document.getElementById("case-table");
const more = document.getElementById("more");
const { rows, suites } = index;
const view = { listing: null, isStale: false, matching: rows, shown: 0, order: null };

// Letters with a stroke have no accent to take off.
const STROKED = { ł: "l", ø: "o", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };
const folded = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036fłøđıßæœ]/g, (letter) => STROKED[letter] ?? "");
const labelsOf = (row) => Object.entries(row.labels).map((pair) => pair.join("="));
const textOf = (row) =>
  (row.text ??= folded([row.id, row.before, row.question, ...row.expected, row.answer, row.oldAnswer, row.error, ...labelsOf(row)].join("\n")));

rows.forEach((row, place) => (row.place = place));

/** Each filter, and the values of it that a row has. */
const FILTERS = {
  suite: (row) => [suites[row.suite].id],
  status: (row) => [row.status, ...row.flags, ...row.tags],
  cause: (row) => Object.entries(row.causes).map((pair) => pair.join(": ")),
  label: labelsOf,
  review: reviewStates,
};
const valuesOf = (name) => [...new Set(rows.flatMap(FILTERS[name]))].sort();
const CHOICES = {
  suite: valuesOf("suite"),
  status: valuesOf("status"),
  cause: valuesOf("cause"),
  label: ofSmallLabels(valuesOf("label")),
  review: files ? REVIEW_STATES : [],
};
const CONTROLS = [...Object.keys(FILTERS), "search", "sort"];
const REMARKS = ["flaky", "must pass", "prompts changed", "replayed", "weak sentences"];

const focusMetric = rows.length ? suites[rows[0].suite].focus : null;
const metrics = [...new Set([focusMetric ?? [], suites.flatMap((suite) => suite.metrics)].flat())];
const columns = [
  { name: "Status", class: "state", key: (row) => row.status, cell: statusCell },
  { name: "Case", class: "question", key: (row) => row.question.toLowerCase(), cell: questionCell },
  { name: "Answer", class: "reply", key: (row) => row.answer?.toLowerCase(), cell: answerCell },
  ...metrics.map((metric) => ({
    name: metric,
    class: "figure",
    key: (row) => scoreOf(row, metric).value,
    cell: (row) => scoreCell(row, metric),
  })),
];
const ORDERS = new Map(
  columns.flatMap((column) => [
    [column.name, { column, direction: "ascending" }],
    [`-${column.name}`, { column, direction: "descending" }],
  ]),
);

function statusCell(row) {
  const changes = ["worse", "better"].filter((way) => row.flags.includes(`got ${way}`));
  const remarks = row.flags.filter((flag) => REMARKS.includes(flag)).concat(row.causes.drop ?? row.causes.miss ?? []);
  return [
    changes.map((way) => [badge(way, way), " "]),
    statusBadge(row),
    element("small", { class: "line" }, remarks.join(", ")),
    reviewStates(row).map((state) => state !== "not reviewed" && element("b", { class: "line reviewed" }, state)),
  ];
}

function questionCell(row) {
  const doubt = row.labels.draft_origin && !reviewStates(row).includes("gold corrected") && row.labels.review;
  return [
    row.before && element("small", { class: "clamp" }, "After: ", isolated(row.before)),
    element("a", { class: "clamp", dir: "auto", href: caseLink(row) }, row.question || row.id),
    suites.length > 1 && element("small", { class: "line" }, isolated(suites[row.suite].name)),
    element("small", { class: "clamp" }, isolated(row.id)),
    doubt && element("b", { class: "line" }, "To review: ", isolated(doubt)),
  ];
}

function answerCell(row) {
  const correction = lineOf(row) && correctionOf(lineOf(row));
  const gold = correction ?? { expected: row.expected, answerable: !row.flags.includes("unanswerable") };
  const expected = gold.answerable ? gold.expected.join(" | ") : NO_GOLD_ANSWER;
  return [
    element("span", { class: row.error ? "clamp error" : "clamp", dir: "auto" }, row.error ?? spelt(row.answer)),
    expected && element("small", { class: "clamp" }, correction ? "Corrected to: " : "Expected: ", isolated(expected)),
  ];
}

function scoreCell(row, metric) {
  const { text, moved, oldText } = scoreOf(row, metric);
  return [text, moved && element("small", { class: `moved ${moved}` }, `was ${oldText}`)];
}

/** Each value with the number of cases that choosing it would list. */
function fillFilter(name, chosen, candidates) {
  const counts = new Map();
  for (const value of candidates.flatMap(FILTERS[name])) counts.set(value, (counts.get(value) ?? 0) + 1);
  const offered = new Set(chosen ? [...CHOICES[name], chosen] : CHOICES[name]);
  const select = form.elements[name];
  select.replaceChildren(new Option("All", ""), ...Array.from(offered, (value) => new Option(`${value} (${count(counts.get(value) ?? 0)})`, value)));
  select.value = chosen ?? "";
  select.parentElement.hidden = offered.size < (name === "suite" ? 2 : 1);
}

/** A label with a value for nearly every case would drown the list. The search finds it. */
function ofSmallLabels(pairs) {
  const labelOf = (pair) => pair.split("=", 1)[0];
  const sizes = new Map();
  for (const pair of pairs) sizes.set(labelOf(pair), (sizes.get(labelOf(pair)) ?? 0) + 1);
  return pairs.filter((pair) => sizes.get(labelOf(pair)) <= MOST_VALUES_OF_A_LABEL);
}

function showList(listing) {
  const shown = String(listing) === view.listing ? view.shown : 0;
  const search = listing.get("search") ?? "";
  if (form.elements.search.value !== search) form.elements.search.value = search;
  const terms = folded(search).split(/\s+/).filter(Boolean);
  const found = rows.filter((row) => terms.every((term) => textOf(row).includes(term)));
  const chosen = Object.keys(FILTERS).filter((name) => listing.has(name));
  const passing = (names) => found.filter((row) => names.every((name) => FILTERS[name](row).includes(listing.get(name))));
  for (const name of Object.keys(FILTERS)) {
    fillFilter(name, listing.get(name), passing(chosen.filter((other) => other !== name)));
  }
  form.elements.sort.value = listing.get("sort") ?? "";
  const order = ORDERS.get(listing.get("sort"));
  Object.assign(view, { listing: String(listing), isStale: false, order, shown: 0, matching: sorted(passing(chosen), order) });
  table.tBodies[0].replaceChildren();
  columns.forEach((column, place) => {
    const heading = table.tHead.rows[0].cells[place];
    heading.ariaSort = column === order?.column ? order.direction : null;
    heading.className = classOf(column);
  });
  showRows(Math.max(shown, ROWS_AT_A_TIME));
}

/** A narrow screen has room for one metric: the one that the list is sorted by. */
function classOf(column) {
  const shown = view.order?.column.class === "figure" ? view.order.column.name : focusMetric;
  return column.class === "figure" && column.name !== shown ? "figure minor" : column.class;
}

/** Rows with no value come last in either direction. */
function sorted(matching, order) {
  if (!order) return matching;
  const sign = order.direction === "descending" ? -1 : 1;
  return matching
    .map((row) => ({ row, key: order.column.key(row) }))
    .sort((a, b) => (a.key == null) - (b.key == null) || sign * ((a.key > b.key) - (a.key < b.key)))
    .map(({ row }) => row);
}

/** Ascending, then descending, then worst first again. */
function sortBy(column) {
  const cycle = [column.name, `-${column.name}`, ""];
  choose("sort", cycle[cycle.indexOf(form.elements.sort.value) + 1] ?? column.name);
}

function choose(name, value) {
  const listing = listingOf(address());
  // A search gets one entry in the history, and not one for each letter.
  const replace = name === "search" && listing.has(name);
  listing.set(name, value);
  go(listingOf(listing), { replace });
}

function showRows(amount) {
  const added = view.matching.slice(view.shown, view.shown + amount).map((row) =>
    element("tr", { "data-place": row.place }, columns.map((column) => element("td", { class: classOf(column) }, column.cell(row)))),
  );
  table.tBodies[0].append(...added);
  view.shown += added.length;
  const total = view.matching.length;
  more.hidden = view.shown === total;
  const order = view.order ? `by ${view.order.column.name}` : "worst first";
  document.getElementById("shown").textContent = total
    ? `Showing ${count(view.shown)} of ${count(total)} ${total === 1 ? "case" : "cases"}, ${order}.`
    : "No case matches.";
  return added;
}

table.tHead.rows[0].replaceChildren(
  ...columns.map((column) => element("th", { scope: "col" }, button(isolated(column.name), () => sortBy(column)))),
);
form.elements.sort.append(
  new Option("Worst first", ""),
  ...Array.from(ORDERS, ([value, { column, direction }]) => new Option(`${column.name}, ${direction}`, value)),
);
form.hidden = false;
form.addEventListener("input", (event) => choose(event.target.name, event.target.value));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  go(new URLSearchParams());
});
more.addEventListener("click", () => showRows(4 * ROWS_AT_A_TIME)[0].querySelector("a").focus());
table.addEventListener("click", (event) => {
  const link = event.target.closest("tr[data-place]")?.querySelector("a");
  if (link && !event.target.closest("a") && getSelection().isCollapsed) {
    link.focus();
    link.click();
  }
});
document.addEventListener("marked", () => (view.isStale = true));
