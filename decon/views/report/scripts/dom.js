// Building the page's elements. Names only ever enter it as text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const indices = (length) => Array.from({ length }, (_, index) => index);
const largest = (values) => values.reduce((top, value) => (value > top ? value : top), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of present(children)) fragment.append(child);
  node.replaceChildren(fragment);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (label, onclick, id) => html("button", { type: "button", onclick, id }, label);
const joined = (nodes, separator = ", ") => nodes.map((node, at) => [at > 0 && separator, node]);

// Shows a message, or hides its box when there is none.
function say(node, ...message) {
  fill(node, message).hidden = !node.firstChild;
}

// Rebuilds part of the page, and gives the focus back to the element of the same id.
function keepingFocus(rebuild) {
  const focus = document.activeElement.id;
  rebuild();
  if (document.activeElement.id !== focus) byId(focus)?.focus({ preventScroll: true });
}

// Something that the reader asked for and the page does not have.
class Missing extends Error {
  constructor(...message) {
    super();
    this.content = message;
  }
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–");

function shown(value) {
  if (value === Infinity) return "∞";
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  return size && (size < 1e-3 || size >= 1e9) ? value.toExponential(2) : threeDigits.format(value);
}

function listed(names, most = 8) {
  const more = names.length > most ? ` and ${whole(names.length - most)} more` : "";
  return names.slice(0, most).join(", ") + more;
}

// A mean with its 95% interval, whose ends are NaN for a method that has none.
const withInterval = (mean, sd) => ({
  mean,
  low: Math.max(mean - data.z * sd, 0),
  high: mean + data.z * sd,
});

function described({ mean, low, high }) {
  if (Number.isNaN(mean)) return "no estimate";
  const interval = Number.isNaN(high)
    ? "no interval"
    : `95% interval ${shown(low)} to ${shown(high)}`;
  return `mean ${[shown(mean), data.units].join(" ").trim()}, ${interval}`;
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", {
    href,
    download: name.replace(/[^\p{L}\p{N}.+-]+/gu, "_").replace(/^[._]+/, ""),
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
