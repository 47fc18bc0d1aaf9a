// What the other scripts share. Text from records goes into the page only through textContent.
function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function button(text, label, action) {
  return element("button", text, { type: "button", ariaLabel: label, onclick: action });
}

function download(name, extension, content) {
  const link = element("a", "", { href: URL.createObjectURL(content) });
  link.download = `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") || "report"}.${extension}`;
  link.click();
}

const SI = { f: 1e-15, p: 1e-12, n: 1e-9, "µ": 1e-6, m: 1e-3, "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };
const BINARY = { "": 1, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50 };
const QUANTITY = /(?<![\w.])(-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?) ?([KMGTP]i|[fpnµμumkKMGTPE])?(B\/s|FLOP\/s|Hz|B|s|W|J)(?![\w/])/g;

// Each quantity in a text, such as "4 KiB", in its base unit.
function quantitiesIn(text) {
  return [...text.matchAll(QUANTITY)].map(([written, number, prefix = "", unit]) => {
    const factor = BINARY[prefix] ?? SI[prefix.replace(/[uμ]/, "µ").replace("K", "k")];
    return { written, unit, value: Number(number.replaceAll(",", "")) * factor };
  });
}

function format(value, unit = "") {
  const number = (scaled) => Number(scaled.toPrecision(Math.abs(scaled) >= 1e4 ? 15 : 4)).toLocaleString("en", { maximumFractionDigits: Math.abs(scaled) >= 1e4 ? 0 : 15 });
  if (/^([A-Z]{3}|¤)$/.test(unit)) {
    return (Math.abs(value) >= 1e6 ? `${number(value / 1e6)} M ${unit}` : `${number(value)} ${unit}`).replace(" ¤", "");
  }
  if (!/^(B\/s|FLOP\/s|Hz|B|s|W|J)$/.test(unit) || value === 0) return number(value) + (/^[×%]?$/.test(unit) ? "" : " ") + unit;
  const steps = Object.entries(unit === "B" ? BINARY : SI).filter(([, f]) => (unit === "s" ? f <= 1 : f >= 1 || /^[WJ]$/.test(unit)));
  const [prefix, factor] = steps.findLast(([, f]) => f <= Math.abs(value) * (1 + 1e-12)) ?? steps[0];
  return `${number(value / factor)} ${prefix}${unit}`;
}
