// A reviewer's verdicts and corrections: where they are kept, their controls, and the download.

const STORED = "pytest-rag review 1 ";
const REVIEW_STATES = ["marked right", "marked wrong", "gold corrected", "not reviewed"];
const files = readBlock("review-files");
const linesById = files?.map((file) => new Map(file.lines.map((line) => [line.id, line])));
const lineOf = (row) => linesById?.[row.suite].get(row.id);

/** A copy of the browser's storage, which has an item for each mark so that two tabs can't clash. */
const marks = new Map();
let storageFailure = null;

function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    storageFailure = error;
  }
}

function loadMarks() {
  withStorage((storage) => {
    marks.clear();
    for (const key of Object.keys(storage).filter((key) => key.startsWith(STORED))) {
      marks.set(key.slice(STORED.length), JSON.parse(storage.getItem(key)));
    }
  });
}

/** Null removes the mark. */
function setMark(key, value) {
  marks.set(key, value);
  if (value) withStorage((storage) => storage.setItem(STORED + key, JSON.stringify(value)));
  else withStorage((storage) => storage.removeItem(STORED + key));
  document.dispatchEvent(new Event("marked"));
}

const verdictOf = (line) => marks.get(line.verdictKey);
const correctionOf = (line) => marks.get(line.goldKey);
const goldOf = (line) => correctionOf(line) ?? line.gold;

function correct(line, texts, answerable) {
  const expected = answerable ? [...new Set(texts.map((text) => text.trim()).filter(Boolean))] : [];
  const gold = { expected, answerable };
  setMark(line.goldKey, JSON.stringify(gold) === JSON.stringify(line.gold) ? null : gold);
}

function reviewStates(row) {
  const line = lineOf(row);
  if (!line) return [];
  const states = [verdictOf(line) && `marked ${verdictOf(line)}`, correctionOf(line) && "gold corrected"].filter(Boolean);
  return states.length ? states : ["not reviewed"];
}

const unsavedWarning = () =>
  storageFailure &&
  element("p", { class: "notice", role: "alert" }, `This browser does not keep your marks (${storageFailure.name}). Download them before you leave.`);

function reviewControls(line) {
  const editor = element("div", { class: "editor" });
  const warning = element("div", {});
  let undoTaking = null;
  const verdictButton = (verdict, label, tone) =>
    keyedButton(label, verdict[0], () => judge(verdictOf(line) === verdict ? null : verdict), {
      value: verdict,
      class: tone,
      disabled: line.answer == null && "",
    });
  const verdicts = [verdictButton("right", "Right", "passed"), verdictButton("wrong", "Wrong", "failed")];
  const correcting = keyedButton("Correct the gold", "g", () => {
    showEditor();
    editor.querySelector("textarea:enabled, input").focus();
  });
  const taking = keyedButton("Take the answer as gold", "t", takeAnswer, { disabled: !line.answer?.trim() && "" });

  function showVerdict() {
    for (const control of verdicts) control.ariaPressed = String(verdictOf(line) === control.value);
    warning.replaceChildren(unsavedWarning() ?? "");
  }

  function judge(verdict) {
    undoTaking = null;
    setMark(line.verdictKey, verdict);
    showVerdict();
  }

  function showEditor() {
    editor.replaceChildren(...goldEditor(line, restore));
  }

  function restore() {
    setMark(line.goldKey, null);
    undoTaking?.();
    editor.replaceChildren();
    correcting.focus();
  }

  function takeAnswer() {
    const verdict = verdictOf(line);
    const undo = undoTaking ?? (() => judge(verdict));
    correct(line, [line.answer], true);
    judge("right");
    undoTaking = undo;
    showEditor();
  }

  showVerdict();
  if (correctionOf(line)) showEditor();
  return [element("p", { class: "chips" }, verdicts, correcting, taking), editor, warning];
}

function goldEditor(line, restore) {
  const { expected, answerable } = goldOf(line);
  const field = (text) => element("textarea", { rows: 2, dir: "auto", "aria-label": "Gold answer" }, text);
  const fields = element("fieldset", { disabled: !answerable && "" }, (expected.length ? expected : [""]).map(field));
  const hasNone = element("input", { type: "checkbox", checked: !answerable && "" });
  const save = () => {
    fields.disabled = hasNone.checked;
    correct(line, Array.from(fields.elements, (each) => each.value), !hasNone.checked);
  };
  fields.addEventListener("input", save);
  hasNone.addEventListener("input", save);
  return [
    element("small", { class: "line" }, "The gold in your download, saved as you type. Any one of these answers counts as right."),
    fields,
    element(
      "p",
      { class: "chips" },
      button("Add an alternative", () => fields.appendChild(field("")).focus()),
      button("Restore the gold", restore),
      element("label", {}, hasNone, " The question has no answer"),
    ),
  ];
}

/** As own_tables.list_cell does it, which keeps a cell from starting a formula. */
function listCell(texts) {
  const isBare = texts.length === 1 && /^[\p{L}\p{N}][^\x00-\x08\x0b-\x1f]*$/u.test(texts[0]);
  return isBare ? texts[0] : texts.length ? JSON.stringify(texts) : "";
}

function download(file) {
  const rows = file.lines.map((line) => {
    const { expected, answerable } = goldOf(line);
    const reviewed = { expected: listCell(expected), answerable: String(answerable), review_verdict: verdictOf(line) ?? "" };
    // Only `calibrate` reads them, and they would swamp a spreadsheet.
    if (!verdictOf(line)) reviewed.retrieved_contexts = "";
    return file.header.map((name, place) => own(reviewed, name) ?? line.cells[place]);
  });
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const text = [file.header, ...rows].map((cells) => `${cells.map(quoted).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
  element("a", { href, download: file.name }).click();
}

function showReview() {
  const place = document.getElementById("review");
  if (!files) return place.replaceChildren("This run is too large to review here. Run a part of it, as with --rag-limit.");
  const states = index.rows.flatMap(reviewStates);
  const counts = REVIEW_STATES.map((review, at) => [
    at > 0 && ", ",
    element("a", { class: "count", href: `#${new URLSearchParams({ review })}` }, `${count(states.filter((each) => each === review).length)} ${review}`),
  ]);
  const downloads = files.map((file, at) =>
    button(["Download the review", files.length > 1 && [" of ", isolated(index.suites[at].name)]], () => download(file)),
  );
  const gaps = [...new Set(files.flatMap((file) => file.gaps))];
  place.replaceChildren(
    element("p", {}, element("b", {}, "Review: "), counts, ". Open a case to mark its answer or correct its gold."),
    element("p", { class: "chips" }, downloads),
    gaps.length ? element("p", { class: "notice" }, element("b", {}, "About the download"), isolated(gaps.join(" "))) : "",
    unsavedWarning() ?? "",
  );
}

loadMarks();
document.addEventListener("marked", showReview);
addEventListener("storage", () => {
  loadMarks();
  document.dispatchEvent(new Event("marked"));
});
