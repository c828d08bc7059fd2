// What every chart shares. Charts are SVG, styled by attributes so that a saved one looks the same.
const [BLUE, ORANGE] = data.palette;
const [INK, GREY, FAINT] = ["#222", "#626a73", "#e1e4e8"];
const FONT = "Arial, Helvetica, sans-serif";
const QUANTITY = data.units ? `Expression (${data.units})` : "Expression (input's units)";
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(words, size = 11, weight = "normal") {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(words).width;
}

function shortened(words, room) {
  let kept = words.length;
  while (kept > 1 && textWidth(words.slice(0, kept)) > room) kept--;
  return kept < words.length ? `${words.slice(0, kept - 1)}…` : words;
}

const rounded = (pixels) => Math.round(100 * pixels) / 100;
const text = (x, y, words, more) => svg("text", { x: rounded(x), y: rounded(y), ...more }, words);
const line = (x1, y1, x2, y2, stroke, more) =>
  svg("path", { d: `M${[x1, y1].map(rounded)}L${[x2, y2].map(rounded)}`, stroke, ...more });
const dot = (x, y, r, more) => svg("circle", { cx: rounded(x), cy: rounded(y), r, ...more });
const box = (x, y, width, height, fill, more, ...children) =>
  svg(
    "rect",
    { x: rounded(x), y: rounded(y), width: rounded(width), height: rounded(height), fill, ...more },
    children,
  );
const upright = (x, y, words, anchor = "middle", more = {}) =>
  text(0, 0, words, {
    transform: `translate(${[x, y].map(rounded)}) rotate(-90)`,
    "text-anchor": anchor,
    ...more,
  });
const MIDDLE = { "text-anchor": "middle" };
const END = { "text-anchor": "end" };

const picture = (width, height, label, ...children) =>
  svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    svg("g", { "font-family": FONT, "font-size": 11, fill: INK }, children),
  );

// Round numbers between two ends, at most `most` steps of them.
function ticks(low, high, most) {
  const rough = (high - low || 1) / most;
  const step = [1, 2, 5, 10]
    .map((lead) => lead * 10 ** Math.floor(Math.log10(rough)))
    .find((each) => each >= rough);
  const first = Math.ceil(low / step);
  return indices(Math.floor(high / step + 1e-9) - first + 1).map((at) => (first + at) * step + 0);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tickLabel = (value) =>
  value >= 1000 ? compact.format(value).replace("K", "k") : shown(value);

// A colour from a scale, at a share of its length.
function shade(share, colours = data.colours) {
  const place = clamp(share, 0, 1) * (colours.length - 1);
  const channel = (colour, at) => parseInt(colour.substr(1 + 2 * at, 2), 16);
  const [below, above] = [Math.floor(place), Math.ceil(place)].map((at) => colours[at]);
  const mixed = (at) =>
    channel(below, at) + (place % 1) * (channel(above, at) - channel(below, at));
  return `rgb(${[0, 1, 2].map(mixed).map(Math.round)})`;
}

function wrapped(words, room, size) {
  return words.split(" ").reduce((lines, word) => {
    const longer = `${lines.at(-1)} ${word}`;
    return lines.length && textWidth(longer, size) <= room
      ? [...lines.slice(0, -1), longer]
      : [...lines, word];
  }, []);
}

// Entries of a key, flowing over as many lines as they need. Each has a `label` and `draw(x, y)`.
function legend(entries, width, top) {
  let [x, y] = [0, top + 8];
  const parts = entries.map(({ label, draw }) => {
    const length = textWidth(label) + 32;
    if (x && x + length > width) [x, y] = [0, y + 17];
    x += length;
    return [draw(x - length + 8, y), text(x - length + 19, y + 4, label)];
  });
  return { parts, bottom: entries.length ? y + 12 : top };
}

const SOLID = { fill: BLUE };
const HOLLOW = { fill: "white", stroke: GREY, "stroke-width": 1.5 };

// A row for each name. A series has a `label`, a `look`, and a mean with an interval or null for each row.
function rowsChart({ width, label, names, series, top, bottom = 0, axis = QUANTITY }) {
  const left = Math.min(largest(names.map((name) => textWidth(name))), 0.4 * width) + 10;
  const entries = series.filter(
    (each) => each.label && each.levels.some((level) => Number.isFinite(level?.mean)),
  );
  const key = legend(
    entries.map(({ label, look }) => ({ label, draw: (x, y) => dot(x, y, 3.5, look) })),
    width,
    0,
  );
  const [pitch, start] = [18, key.bottom + 4];
  const end = start + pitch * names.length;
  const x = (value) => left + ((width - left - 20) * (value - bottom)) / (top - bottom || 1);
  const y = (row) => start + pitch * (row + 0.5);
  const marks = series.map(({ label, look, levels }) =>
    levels.map((level, row) => {
      if (!Number.isFinite(level?.mean)) return null;
      const hint = [names[row], label, level.words ?? described(level)].filter(Boolean).join(": ");
      return svg(
        "g",
        {},
        svg("title", {}, hint),
        Number.isFinite(level.high) &&
          line(x(level.low), y(row), x(level.high), y(row), look.stroke ?? look.fill, {
            "stroke-width": 1.5,
          }),
        dot(x(level.mean), y(row), 3.5, look),
      );
    }),
  );
  return picture(
    width,
    end + 38,
    label,
    key.parts,
    ticks(bottom, top, (width - left) / 60).map((tick) => [
      line(x(tick), start, x(tick), end, FAINT),
      text(x(tick), end + 14, tickLabel(tick), MIDDLE),
    ]),
    names.map((name, row) => text(left - 8, y(row) + 4, shortened(name, left - 9), END)),
    marks,
    text((left + width - 20) / 2, end + 31, axis, MIDDLE),
  );
}

// A chart with its title above and its explanation below, to stand alone in a talk or a paper.
function framed(chart, title, caption) {
  const [width, height] = ["width", "height"].map((side) => Number(chart.getAttribute(side)));
  const lines = wrapped(caption, width, 11);
  const whole = [width + 32, height + 64 + 15 * lines.length];
  return picture(
    ...whole,
    title,
    box(0, 0, ...whole, "white"),
    text(16, 28, title, { "font-size": 16, "font-weight": "bold" }),
    svg("g", { transform: "translate(16,40)" }, [...chart.children]),
    lines.map((words, at) => text(16, height + 58 + 15 * at, words, { fill: GREY })),
  );
}

const svgFile = (figure) =>
  new Blob([new XMLSerializer().serializeToString(figure)], { type: "image/svg+xml" });

async function pngFile(figure) {
  const image = html("img", { src: URL.createObjectURL(svgFile(figure)) });
  await image.decode();
  const zoom = Math.min(3, 16_000 / image.height); // a canvas has a largest size
  const canvas = html("canvas", { width: zoom * image.width, height: zoom * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// `draw` makes the framed figure afresh, so that it is as wide from a phone as from a desk.
const saveButtons = (name, draw) =>
  html(
    "span",
    { class: "controls" },
    button("Save PNG", async () => download(await pngFile(draw()), `${name}.png`)),
    button("Save SVG", () => download(svgFile(draw()), `${name}.svg`)),
  );
