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

/** In a case's panel, the key presses it. */
function keyedButton(label, key, action, attributes = {}) {
  const hint = element("kbd", { "aria-hidden": "true" }, key.toUpperCase());
  return button([label, hint], action, { "data-key": key, "aria-keyshortcuts": key, ...attributes });
}

const isolated = (text) => element("bdi", {}, text);
const badge = (kind, word) => element("span", { class: `badge ${kind}` }, word);
const count = (amount) => amount.toLocaleString("en");

/** Metrics and labels are named by users, and may be called "constructor". */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : null);

function statusBadge(row) {
  if (row.flags.includes("broken")) return badge("failed", "broken");
  if (row.flags.includes("excused")) return badge(`${row.status} excused`, `${row.status}, excused`);
  return badge(row.status.replaceAll(" ", "_"), row.status);
}

const NO_GOLD_ANSWER = "(the question has no answer)";
const spelt = (answer) => (answer == null ? "(no answer)" : answer.trim() ? answer : "(empty)");

/** The value, its text and, if it differs from the baseline's, "worse" or "better" and the old text. */
function scoreOf(row, metric) {
  const [value, text, moved, oldText] = own(row.scores, metric) ?? [];
  return { value, text, moved, oldText };
}

function caseLink(row) {
  return `#${new URLSearchParams({ case: row.id, suite: index.suites[row.suite].id })}`;
}
