// Charts: a tooltip for each mark, a legend that hides series, and copies to save.
const tooltip = document.getElementById("tooltip");

function showTooltip(event) {
  const mark = event.target.closest?.(".role-mark > [aria-label]");
  // A line has one description, that of its first point.
  tooltip.hidden = !mark || /line|area|trail/.test(mark.getAttribute("aria-roledescription"));
  if (tooltip.hidden) return;
  const fields = mark.getAttribute("aria-label").split(mark.dataset.tip ? "\n" : "; ");
  const origin = mark.closest("figure").querySelector("figcaption .origin").textContent;
  if (!fields.some((field) => field.startsWith("Origin:"))) fields.push(`Origin: ${origin}`);
  tooltip.textContent = fields.join("\n");
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4))}px`;
}
document.addEventListener("mousemove", showTooltip);
document.addEventListener("pointerdown", showTooltip);

function letLegendHide(svg) {
  const marks = [...svg.querySelectorAll("[data-series]")];
  for (const label of svg.querySelectorAll(".role-legend-label")) {
    const series = marks.filter((mark) => mark.dataset.series === label.textContent);
    if (!series.length) continue;
    const entry = label.parentNode;
    const toggle = () => {
      const hides = entry.getAttribute("aria-pressed") === "true";
      entry.setAttribute("aria-pressed", String(!hides));
      for (const mark of series) mark.classList.toggle("is-hidden", hides);
    };
    const attributes = { role: "button", tabindex: 0, "aria-pressed": true, "aria-label": `Show ${label.textContent}`, "data-toggles": "" };
    for (const [name, value] of Object.entries(attributes)) entry.setAttribute(name, value);
    entry.closest("[aria-hidden]")?.removeAttribute("aria-hidden");
    entry.closest(".role-legend")?.setAttribute("role", "group");
    entry.addEventListener("click", toggle);
    entry.addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && (event.preventDefault(), toggle()));
  }
}

// As it is shown, and with its origin, which the page has beside it.
function standalone(figure) {
  const svg = figure.querySelector(".picture > svg").cloneNode(true);
  const [width, height] = ["width", "height"].map((name) => Number(svg.getAttribute(name)));
  for (const hidden of svg.querySelectorAll(".is-hidden, [aria-pressed=false]")) hidden.remove();
  const origin = document.createElementNS(svg.namespaceURI, "text");
  origin.textContent = `Origin: ${figure.querySelector("figcaption .origin").textContent}`;
  for (const [name, value] of Object.entries({ x: 4, y: height + 12, "font-size": 12, "font-family": "sans-serif" })) origin.setAttribute(name, value);
  svg.append(origin);
  svg.setAttribute("height", height + 16);
  svg.setAttribute("viewBox", `0 0 ${width} ${height + 16}`);
  return new XMLSerializer().serializeToString(svg);
}

async function pngOf(figure) {
  const picture = element("img", "", { src: `data:image/svg+xml,${encodeURIComponent(standalone(figure))}` });
  await picture.decode();
  const canvas = element("canvas", "", { width: 3 * picture.width, height: 3 * picture.height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

// A wide chart comes with a narrow drawing of itself, which takes its place on a phone.
function fitToScreen(figure) {
  const narrow = figure.querySelector("template")?.content.firstElementChild;
  if (!narrow) return;
  letLegendHide(narrow);
  const [wide, phone] = [figure.querySelector(".picture > svg"), matchMedia("screen and (max-width: 700px)")];
  const fit = () => figure.querySelector(".picture").replaceChildren(phone.matches ? narrow : wide);
  phone.addEventListener("change", fit);
  fit();
}

for (const figure of document.querySelectorAll("figure")) {
  const title = figure.querySelector("figcaption").firstChild.textContent.trim();
  const tools = element("div", "", { className: "tools" });
  tools.append(
    button("Save SVG", `Save SVG of ${title}`, () => download(title, "svg", new Blob([standalone(figure)], { type: "image/svg+xml" }))),
    button("Save PNG", `Save PNG of ${title}`, async () => download(title, "png", await pngOf(figure))),
  );
  figure.querySelector(".picture").after(tools);
  letLegendHide(figure.querySelector(".picture > svg"));
  fitToScreen(figure);
}
