// The scripts are joined into one module, in the order that render.py gives.
// Text reaches the page only as text nodes: nothing here parses markup.

const readBlock = (id) => JSON.parse(document.getElementById(id).textContent);
const index = readBlock("case-index");

/** An element. Attributes and children that are null, undefined or false are left out. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  const given = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (given(value)) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter(given));
  return made;
}

function button(label, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

const isolated = (text) => element("bdi", {}, text);
const badge = (kind, word) => element("span", { class: `badge ${kind}` }, word);
const count = (amount) => amount.toLocaleString("en");
const statusName = (row) => row.status.replace("_", " ");

/** Metrics and labels are named by users, and may be called "constructor". */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : null);

function statusBadge(row) {
  if (row.flags.includes("broken")) return badge("failed", "broken");
  if (row.flags.includes("excused")) return badge(`${row.status} excused`, `${row.status}, excused`);
  // With no threshold a wrong answer passes too, and should not wear a green tick.
  const untested = row.status === "passed" && !index.suites[row.suite].hasThresholds;
  return badge(untested ? "plain" : row.status, statusName(row));
}

const NO_GOLD_ANSWER = "(the question has no answer)";
const spelt = (answer) => (answer == null ? "(no answer)" : answer.trim() ? answer : "(empty)");

/** The same figures as phrases.number gives. */
function number(value) {
  if (value == null) return "n/a";
  const size = Math.abs(value);
  if (size >= 1e12) return value.toPrecision(3);
  if (size >= 100) return count(Math.round(value));
  if (size < 1e-9) return "0.000";
  return value.toFixed(size >= 0.001 ? 3 : 1 - Math.floor(Math.log10(size)));
}

/** "worse" or "better" where a score differs from the baseline's, or else null. */
function direction(row, metric) {
  const [before, now] = [own(row.oldScores, metric), own(row.scores, metric)];
  if (before == null || now == null || before === now) return null;
  return now < before === index.suites[row.suite].lowerIsBetter.includes(metric) ? "better" : "worse";
}

function caseLink(row) {
  return `#${new URLSearchParams({ case: row.id, suite: index.suites[row.suite].id })}`;
}
