// The address holds all that is shown, so that Back, Forward, a reload and a shared link agree.
// #case=ID&suite=ID opens a case. The list behind it then has its own suite under `within`.

const address = () => new URLSearchParams(location.hash.slice(1));

/** The filters, the search and the order in an address. */
function listingOf(given) {
  const listing = new URLSearchParams();
  for (const name of CONTROLS) {
    const value = given.get(name === "suite" && given.has("case") ? "within" : name);
    if (value) listing.set(name, value);
  }
  // A bare cause is that of a drop among the cases that got worse, and otherwise that of a miss.
  if (Object.hasOwn(index.causes, listing.get("cause"))) {
    listing.set("cause", `${listing.get("status") === "got worse" ? "drop" : "miss"}: ${listing.get("cause")}`);
  }
  return listing;
}

function withCase(link) {
  const given = listingOf(address());
  if (given.has("suite")) given.set("within", given.get("suite"));
  for (const [name, value] of new URLSearchParams(link.slice(1))) given.set(name, value);
  return given;
}

function go(given, { replace = false } = {}) {
  const isSame = String(given) === String(address());
  history[replace || isSame ? "replaceState" : "pushState"](null, "", String(given) ? `#${given}` : location.href.split("#")[0]);
  showAddress();
}

function showAddress() {
  const given = address();
  const listing = listingOf(given);
  const inSuite = (row) => !given.has("suite") || suites[row.suite].id === given.get("suite");
  const row = rows.find((each) => each.id === given.get("case") && inSuite(each));
  if (given.has("case") && !row) listing.set("search", given.get("case"));
  // While a case is open its marks don't reshuffle the list, so that Next still leads on.
  if (String(listing) !== view.listing || (view.isStale && !row)) showList(listing);
  if (row) openCase(row, view.matching);
  else if (panel.open) closeCase();
}

function scrollToList() {
  document.getElementById("cases").scrollIntoView();
  form.elements.status.focus({ preventScroll: true });
}

// Followed here, since a link to the address that is already shown would do nothing.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a")?.hash;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const given = new URLSearchParams(link.slice(1));
  const section = document.getElementById(link.slice(1));
  if (section) {
    if (section.matches("details")) section.open = true;
    section.scrollIntoView();
  } else if (given.has("case")) {
    go(withCase(link), { replace: panel.open });
  } else {
    go(listingOf(given));
    scrollToList();
  }
});
addEventListener("popstate", showAddress);
showReview();
showAddress();
if (view.listing && !panel.open) scrollToList();
