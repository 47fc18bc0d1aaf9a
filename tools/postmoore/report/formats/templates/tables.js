// Tables: sort by a heading, filter, save, and move about with one tab stop.
const collator = new Intl.Collator("en", { numeric: true });

function valueIn(cell) {
  const number = cell.querySelector("[data-value]");
  if (number) return Number(number.dataset.value);
  const text = cell.textContent.trim();
  const [quantity] = quantitiesIn(text);
  if (quantity?.written === text) return quantity.value;
  return /^-?\d[\d,]*\.?\d*(e[-+]?\d+)?[×%]?$/.test(text) ? parseFloat(text.replaceAll(",", "")) : text;
}

// Up, then down, then back to the order in which the rows came.
function sortBy(heading, original) {
  const next = { ascending: "descending", descending: null }[heading.ariaSort ?? ""];
  const order = next === undefined ? "ascending" : next;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = order;
  const keyed = original.map((row) => [valueIn(row.cells[heading.cellIndex]), row]);
  const group = (key) => (key === "" ? 2 : typeof key === "number" ? 0 : 1);
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  if (order) keyed.sort(([a], [b]) => group(a) - group(b) || (order === "ascending" ? 1 : -1) * compare(a, b));
  heading.closest("table").tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
}

// "8 B" finds eight bytes and not 128 B, and "8" finds no 128 either. Words are found anywhere.
function matcher(typed) {
  let rest = typed.replace(/(\d ?)([kmgt]i)?b(ytes?)?(?![\w/])/gi, (_, number, prefix = "") => number + prefix.replace(/./, (c) => c.toUpperCase()).replace("I", "i") + "B");
  const quantities = quantitiesIn(rest);
  for (const { written } of quantities) rest = rest.replace(written, " ");
  const words = rest.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const found = quantitiesIn(text);
    const numbers = (text.match(/(?<![\w.])-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?/g) ?? []).map((each) => Number(each.replaceAll(",", "")));
    const has = (word) => (Number.isFinite(Number(word)) ? numbers.includes(Number(word)) : text.toLowerCase().includes(word));
    const holds = (wanted) => found.some((each) => each.unit === wanted.unit && Math.abs(each.value - wanted.value) <= 1e-9 * Math.abs(wanted.value));
    return words.every(has) && quantities.every(holds);
  };
}

// Numbers are in base units with all their digits, and the heading says which unit that is.
function csvOf(table) {
  const rows = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  const quoted = (text) => `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const unitIn = ({ textContent: text }) => quantitiesIn(text)[0]?.unit ?? /^[-\d,.e+]+ ?(?:M(?= |$) ?)?([^(]*?) *(?:\(|$)/.exec(text.trim())?.[1] ?? "";
  const columns = [...table.tHead.rows[0].cells].map((heading, index) => {
    const cells = rows.map((row) => row.cells[index]);
    const units = new Set(cells.filter((cell) => typeof valueIn(cell) === "number").map(unitIn));
    const [unit] = units;
    const written = (cell) => (units.size === 1 && typeof valueIn(cell) === "number" ? String(valueIn(cell)) : quoted(cell.textContent.trim()));
    return [quoted(heading.textContent + (units.size === 1 && unit ? ` (${unit})` : "")), ...cells.map(written)];
  });
  return columns[0].map((_, line) => columns.map((column) => column[line]).join(",") + "\n").join("");
}

function moveWithArrows(table) {
  const stops = () => [...table.querySelectorAll("th, tr:not([hidden]) td a")];
  stops().forEach((stop, number) => (stop.tabIndex = number ? -1 : 0));
  table.addEventListener("keydown", (event) => {
    const all = stops();
    const column = event.target.closest("th, td").cellIndex;
    const line = /Up|Down/.test(event.key) ? all.filter((stop) => stop.closest("th, td").cellIndex === column) : all;
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    line[line.indexOf(event.target) + step]?.focus();
  });
}

for (const table of document.querySelectorAll("table")) {
  const original = [...table.tBodies[0].rows];
  moveWithArrows(table);
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(heading, original));
    heading.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      sortBy(heading, original);
    });
  }
  const tools = element("div", "", { className: "tools" });
  const save = () => download(table.ariaLabel, "csv", new Blob([csvOf(table)], { type: "text/csv" }));
  tools.append(button("Save CSV", `Save CSV of ${table.ariaLabel}`, save));
  if (original.length < 8) {
    table.parentNode.after(tools);
    continue;
  }
  const filter = element("input", "", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const count = element("span", `${original.length} rows`, { role: "status" });
  filter.addEventListener("input", () => {
    const matches = matcher(filter.value);
    for (const row of original) row.hidden = !matches([...row.cells].map((cell) => cell.textContent).join(" | "));
    const shown = original.filter((row) => !row.hidden).length;
    count.textContent = filter.value.trim() ? `Filtered by "${filter.value.trim()}": ${shown} of ${original.length} rows` : `${original.length} rows`;
  });
  tools.prepend(filter, count);
  table.parentNode.before(tools);
}

// Paper cannot be unfolded.
let unfoldedForPrint = [];
addEventListener("beforeprint", () => {
  unfoldedForPrint = [...document.querySelectorAll("main details:not([open])")].filter((each) => !each.closest("figure"));
  for (const each of unfoldedForPrint) each.open = true;
});
addEventListener("afterprint", () => unfoldedForPrint.forEach((each) => (each.open = false)));
