// The table of cases: search, filters, sorting, and the addresses that lead into it.

const ROWS_AT_A_TIME = 25;
const MOST_VALUES_OF_A_LABEL = 200;

const form = document.getElementById("filters");
const table = document.getElementById("case-table");
const more = document.getElementById("more");
const { rows, suites } = index;
const view = { matching: rows, shown: 0, column: null, descending: false };

const folded = (text) => text.normalize("NFKC").toLowerCase();
const labelsOf = (row) => Object.entries(row.labels).map((pair) => pair.join("="));

rows.forEach((row, place) => {
  row.place = place;
  row.text = folded([row.id, row.question, ...row.expected, row.answer, row.error, ...labelsOf(row)].join("\n"));
});

/** Each filter, and the values of it that a row has. */
const FILTERS = {
  suite: (row) => [suites[row.suite].id],
  status: (row) => [statusName(row), ...row.flags],
  cause: (row) => (row.cause ? [row.cause] : []),
  label: labelsOf,
};

const focusMetric = rows.length ? suites[rows[0].suite].focus : null;
const metrics = [...new Set([focusMetric ?? [], suites.flatMap((suite) => suite.metrics)].flat())];
const columns = [
  { name: "Status", class: "state", key: (row) => row.status, cell: statusCell },
  { name: "Case", class: "question", key: (row) => row.question.toLowerCase(), cell: questionCell },
  { name: "Answer", class: "reply minor", key: (row) => row.answer?.toLowerCase(), cell: answerCell },
  ...metrics.map((metric) => ({
    name: metric,
    class: metric === focusMetric ? "figure" : "figure minor",
    key: (row) => own(row.scores, metric),
    cell: (row) => scoreCell(row, metric),
  })),
];

function statusCell(row) {
  const changes = ["worse", "better"].filter((way) => row.flags.includes(`got ${way}`));
  const remarks = row.flags.filter((flag) => ["flaky", "must pass", "prompts changed", "replayed"].includes(flag)).concat(row.cause ?? []);
  return [
    changes.map((way) => [badge(way, way), " "]),
    statusBadge(row),
    element("small", { class: "line" }, remarks.join(", ")),
  ];
}

function questionCell(row) {
  return [
    element("a", { class: "clamp", dir: "auto", href: caseLink(row) }, row.question || row.id),
    element("small", { class: "clamp" }, suites.length > 1 && [isolated(suites[row.suite].id), " · "], isolated(row.id)),
  ];
}

function answerCell(row) {
  const expected = row.flags.includes("unanswerable") ? NO_GOLD_ANSWER : row.expected.join(" | ");
  return [
    element("span", { class: row.error ? "clamp error" : "clamp", dir: "auto" }, row.error ?? spelt(row.answer)),
    expected && element("small", { class: "clamp" }, "Expected: ", isolated(expected)),
  ];
}

function scoreCell(row, metric) {
  const moved = direction(row, metric);
  return [
    Object.hasOwn(row.scores, metric) && number(row.scores[metric]),
    moved && element("small", { class: `moved ${moved}` }, `was ${number(row.oldScores[metric])}`),
  ];
}

function fillFilter(name) {
  const counts = new Map();
  for (const row of rows) {
    for (const value of FILTERS[name](row)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const values = name === "label" ? ofSmallLabels([...counts.keys()]) : [...counts.keys()];
  const select = form.elements[name];
  select.append(new Option("All", ""), ...values.map((value) => new Option(`${value} (${count(counts.get(value))})`, value)));
  select.parentElement.hidden = values.length < (name === "suite" ? 2 : 1);
}

/** A label with a value for nearly every case would drown the list. The search finds it. */
function ofSmallLabels(pairs) {
  const labelOf = (pair) => pair.split("=", 1)[0];
  const sizes = new Map();
  for (const pair of pairs) sizes.set(labelOf(pair), (sizes.get(labelOf(pair)) ?? 0) + 1);
  return pairs.filter((pair) => sizes.get(labelOf(pair)) <= MOST_VALUES_OF_A_LABEL).sort();
}

function refresh() {
  const terms = folded(form.elements.search.value).split(/\s+/).filter(Boolean);
  const chosen = Object.entries(FILTERS)
    .map(([name, valuesOf]) => [form.elements[name].value, valuesOf])
    .filter(([value]) => value);
  view.matching = sorted(
    rows.filter(
      (row) =>
        terms.every((term) => row.text.includes(term)) &&
        chosen.every(([value, valuesOf]) => valuesOf(row).includes(value)),
    ),
  );
  view.shown = 0;
  table.tBodies[0].replaceChildren();
  columns.forEach((column, place) => {
    const order = view.descending ? "descending" : "ascending";
    table.tHead.rows[0].cells[place].ariaSort = column === view.column ? order : null;
  });
  showRows(ROWS_AT_A_TIME);
}

/** Rows with no value come last in either direction. */
function sorted(matching) {
  if (!view.column) return matching;
  const sign = view.descending ? -1 : 1;
  return matching
    .map((row) => ({ row, key: view.column.key(row) }))
    .sort((a, b) => (a.key == null) - (b.key == null) || sign * ((a.key > b.key) - (a.key < b.key)))
    .map(({ row }) => row);
}

/** Ascending, then descending, then worst first again. */
function sortBy(column) {
  const again = view.column === column;
  view.column = again && view.descending ? null : column;
  view.descending = again && !view.descending;
  refresh();
}

function showRows(amount) {
  const added = view.matching.slice(view.shown, view.shown + amount).map((row) =>
    element("tr", { "data-place": row.place }, columns.map((column) => element("td", { class: column.class }, column.cell(row)))),
  );
  table.tBodies[0].append(...added);
  view.shown += added.length;
  const total = view.matching.length;
  more.hidden = view.shown === total;
  const order = view.column ? `by ${view.column.name}` : "worst first";
  document.getElementById("shown").textContent = total
    ? `Showing ${count(view.shown)} of ${count(total)} ${total === 1 ? "case" : "cases"}, ${order}.`
    : "No case matches.";
  return added;
}

function setFilters(given) {
  form.elements.search.value = "";
  for (const name of Object.keys(FILTERS)) {
    const select = form.elements[name];
    const value = given.get(name) ?? "";
    if (![...select.options].some((option) => option.value === value)) select.append(new Option(value, value));
    select.value = value;
  }
  view.column = null;
  refresh();
}

/** #case=ID&suite=ID opens a case; #suite=, #status=, #cause= and #label= set the filters. */
function follow(address) {
  const given = new URLSearchParams(address.slice(1));
  const inSuite = (row) => !given.has("suite") || suites[row.suite].id === given.get("suite");
  const row = rows.find((each) => each.id === given.get("case") && inSuite(each));
  if (row) return openCase(row, view.matching);
  const suite = document.getElementById(address.slice(1))?.closest("details");
  if (suite) suite.open = true;
  if (!given.has("case") && !Object.keys(FILTERS).some((name) => given.has(name))) return;
  panel.close();
  setFilters(given);
  if (given.has("case")) {
    form.elements.search.value = given.get("case");
    refresh();
  }
  document.getElementById("cases").scrollIntoView();
  form.elements.status.focus({ preventScroll: true });
}

Object.keys(FILTERS).forEach(fillFilter);
table.tHead.rows[0].replaceChildren(
  ...columns.map((column) => element("th", { class: column.class, scope: "col" }, button(isolated(column.name), () => sortBy(column)))),
);
form.hidden = false;
form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setFilters(new URLSearchParams()));
more.addEventListener("click", () => showRows(4 * ROWS_AT_A_TIME)[0].querySelector("a").focus());
table.addEventListener("click", (event) => {
  const link = event.target.closest("tr[data-place]")?.querySelector("a");
  if (link && !event.target.closest("a") && getSelection().isCollapsed) {
    link.focus();
    link.click();
  }
});
// Followed here, since a link to the address that is already shown fires no hashchange.
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.hash;
  if (!address?.includes("=") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(address);
});
addEventListener("hashchange", () => follow(location.hash));
refresh();
follow(location.hash);
