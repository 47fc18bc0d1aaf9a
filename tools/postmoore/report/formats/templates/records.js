// Numbers: each opens a card of its records. The address holds them, so Back closes it.
const dialog = document.getElementById("record");
let evidence;
let clicked = null; // the number on the page that led here

async function unpackEvidence() {
  const bytes = Uint8Array.from(atob(document.getElementById("evidence").textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function fold(title, text) {
  const folded = element("details");
  folded.append(element("summary", title), element("pre", text));
  return folded;
}

function cardOf({ folder, command, log, record }, described, metric) {
  const card = element("div");
  if (!record) return element("p", `To keep the page small, this record is only in records.jsonl${folder ? ` and ${folder}` : ""}.`);
  const fields = JSON.parse(record);
  const about = (name) => described[fields.experiment][name] ?? [name, ""];
  const shown = (name, values) => values.map((value) => format(value, about(name)[1]));
  const names = metric in fields.metrics ? [metric] : Object.keys(fields.metrics).slice(0, 8);
  const rows = names.flatMap((name) => [
    [about(name)[0], shown(name, [fields.metrics[name]])[0]],
    ["Interval", shown(name, fields.intervals?.[name] ?? []).join(" to ")],
    ["Samples", names.length === 1 ? shown(name, fields.samples[name] ?? []).join(", ") : ""],
  ]);
  const { host, started, derived_from: sources = [] } = fields.provenance;
  rows.push(
    ["Calculation", fields.labels.calculation],
    ["Warning", fields.message ?? fields.labels.warning],
    ["Experiment", `${fields.experiment}${fields.target === "unstated" ? "" : ` on ${fields.target}`}`],
    ["Origin", fields.origin],
    ["Host", host && `${host}, ${started}`],
    ["Command", command],
    ["Files", folder],
  );
  const list = element("dl");
  for (const [name, text] of rows) if (text) list.append(element("dt", name), element("dd", text));
  if (sources.length) {
    list.append(element("dt", "Comes from"), element("dd"));
    list.lastChild.append(...sources.slice(0, 20).map((id) => element("a", id.slice(0, 8), { href: `#record=${id}` })));
  }
  card.append(list, ...(log ? [fold("End of its log", log)] : []));
  card.append(element("h4", "The record, with up to 200 samples"), element("pre", JSON.stringify(fields, null, 2)));
  return card;
}

async function followAddress() {
  if (!location.hash.startsWith("#record=")) {
    clicked = null;
    dialog.close();
    return unfoldTo(document.getElementById(decodeURIComponent(location.hash.slice(1))));
  }
  const { records, metrics } = await (evidence ??= unpackEvidence());
  const ids = location.hash.slice("#record=".length).split(",");
  const number = clicked?.hash === location.hash && clicked.dataset.value ? clicked : null;
  const views = [element("h3", number?.textContent ?? (ids.length > 1 ? `${ids.length} records` : `Record ${ids[0]}`))];
  if (number?.dataset.calculation) views.push(element("p", `Calculation: ${number.dataset.calculation}`));
  for (const id of ids) {
    if (!Object.hasOwn(records, id)) {
      views.push(element("p", `This report has no record ${id}. It may be of another run, or only in records.jsonl.`));
      continue;
    }
    const card = cardOf(records[id], metrics, number?.dataset.metric);
    const holder = ids.length > 1 ? element("details") : element("div");
    holder.append(...(ids.length > 1 ? [element("summary", `Record ${id}`)] : []), card);
    views.push(holder);
  }
  if (ids.length >= 20) views.push(element("p", "These are the first 20. records.jsonl has all."));
  dialog.lastElementChild.replaceChildren(...views);
  if (!dialog.open) dialog.showModal();
}

function unfoldTo(place) {
  const folded = place?.closest("details:not([open])");
  if (!folded) return;
  folded.open = true;
  place.scrollIntoView();
}

document.querySelector("main").addEventListener("click", (event) => (clicked = event.target.closest("a") ?? clicked));
dialog.addEventListener("close", () => {
  if (!location.hash.startsWith("#record=")) return;
  if (clicked?.hash === location.hash) history.back();
  else history.replaceState(null, "", location.pathname);
});
addEventListener("hashchange", followAddress);
followAddress();
