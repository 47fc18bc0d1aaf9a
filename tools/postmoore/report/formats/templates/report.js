"use strict";
// Text from records goes into the page only through textContent.
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

// Tables: sort by a heading, filter by words.
const collator = new Intl.Collator("en", { numeric: true });
const SCALES = { n: 1e-9, "µ": 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

function sortKey(cell) {
  const linked = cell.querySelector("[data-value]");
  if (linked) return Number(linked.dataset.value);
  const quantity = /^(-?[\d,.]+(?:e[-+]?\d+)?)(?: ([KMGT]i|[nµmkMGT])?(?:B|s|B\/s|Hz|W))?$/.exec(cell.textContent);
  return quantity ? Number(quantity[1].replaceAll(",", "")) * (SCALES[quantity[2]] ?? 1) : cell.textContent;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => {
    if (a === "" || b === "") return (a === "") - (b === "");
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  });
  body.replaceChildren(...keyed.map(([, row]) => row));
}

for (const table of document.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows;
  for (const heading of rows.length > 1 ? table.tHead.rows[0].cells : []) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(heading));
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
  }
  if (rows.length < 8) continue;
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  filter.addEventListener("input", () => {
    const wanted = filter.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
  });
  table.parentNode.before(filter);
}

// Charts: Vega describes each mark for screen readers, and the tooltip shows the same.
const tooltip = document.getElementById("tooltip");
document.addEventListener("mousemove", (event) => {
  const mark = event.target.closest?.(".role-mark > [aria-label]");
  // A line has one description, that of its first point.
  tooltip.hidden = !mark || /line|area|trail/.test(mark.getAttribute("aria-roledescription"));
  if (tooltip.hidden) return;
  const fields = mark.getAttribute("aria-label").split("; ");
  const origin = mark.closest("figure").querySelector(".origin").textContent;
  if (!fields.some((field) => field.startsWith("Origin:"))) fields.push(`Origin: ${origin}`);
  tooltip.textContent = fields.join("\n").replace(/(?<=: )\d+\.\d{6,}(e[-+]?\d+)?$/gm, (long) => Number(Number(long).toPrecision(5)));
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
});

// Numbers: each leads to its records.
let evidence;
async function unpackEvidence() {
  const bytes = Uint8Array.from(atob(document.getElementById("evidence").textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const dialog = document.getElementById("record");
async function showRecords() {
  if (!location.hash.startsWith("#record=")) return;
  const entries = await (evidence ??= unpackEvidence());
  const ids = decodeURIComponent(location.hash.slice("#record=".length)).split(",").filter((id) => id in entries);
  const views = ids.map((id) => {
    const { folder, command, log, record } = entries[id];
    const fields = record && JSON.parse(record);
    const view = Object.assign(document.createElement("details"), { open: ids.length === 1 });
    view.append(element("summary", `Record ${id}` + (fields ? `: ${fields.experiment} on ${fields.target}, ${fields.origin}` : "")));
    if (folder) view.append(element("p", `Its record, log and artifacts are in ${folder}.`));
    if (fields) {
      view.append(element("h4", "Command"), element("pre", command || "None was run."));
      view.append(element("h4", "End of its log"), element("pre", log || "It is empty."));
      view.append(element("h4", "Record, with up to 200 samples"), element("pre", JSON.stringify(fields, null, 2)));
    }
    return view;
  });
  if (ids.length >= 20) views.push(element("p", "These are the first 20. records.jsonl has all."));
  dialog.lastElementChild.replaceChildren(...views);
  if (!dialog.open) dialog.showModal();
}
addEventListener("hashchange", showRecords);
dialog.addEventListener("close", () => history.replaceState(null, "", location.pathname));
showRecords();
