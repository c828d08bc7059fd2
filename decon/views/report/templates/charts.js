// What every chart shares.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [BLUE, BAND, INK] = [data.palette[0], "#b5d3e8", "#222"];

// Plotly reads labels as a kind of HTML, and names must stay text.
const plain = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const count = (length) => Array.from({ length }, (_, index) => index);
const largest = (values) => values.reduce((top, value) => (value > top ? value : top), 0);

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function shown(value) {
  if (!Number.isFinite(value)) return "unknown";
  if (value !== 0 && (value < 1e-3 || value >= 1e9)) return value.toExponential(2);
  return threeDigits.format(value);
}

function level(mean, sd) {
  return { mean, low: Math.max(mean - data.z * sd, 0), high: mean + data.z * sd };
}

function described({ mean, low, high }) {
  const interval = Number.isFinite(high) ? `<br>95% interval ${shown(low)} to ${shown(high)}` : "";
  return `mean ${shown(mean)} ${data.units ?? ""}${interval}`;
}

function chart(element, traces, layout, config = {}) {
  const look = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 60, r: 10, t: 24, b: 45 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#888", font: { color: INK }, align: "left" },
    showlegend: false,
  };
  const tools = { responsive: true, displaylogo: false, showTips: false };
  const buttons = { modeBarButtons: [["toImage"]], toImageButtonOptions: { format: "svg" } };
  return Plotly.react(element, traces, { ...look, ...layout }, { ...tools, ...buttons, ...config });
}

// Rows are placed by number, since names may repeat or look like numbers or dates.
function rowsLayout(names) {
  return {
    height: 90 + 17 * Math.max(names.length, 5),
    xaxis: { rangemode: "tozero", fixedrange: true, title: { text: data.units || "Expression" } },
    yaxis: {
      tickvals: count(names.length), ticktext: names.map(plain), range: [names.length - 0.3, -0.7],
      automargin: true, zeroline: false, fixedrange: true, ticklabelstandoff: 6,
    },
  };
}

function intervalChart(element, names, means, sds) {
  const levels = means.map((mean, index) => level(mean, sds[index]));
  const trace = {
    x: means, y: count(names.length), mode: "markers", marker: { color: BLUE, size: 7 }, cliponaxis: false,
    error_x: {
      array: levels.map((each) => each.high - each.mean),
      arrayminus: levels.map((each) => each.mean - each.low),
      color: BLUE, width: 0, thickness: 1.5,
    },
    hovertext: levels.map((each, index) => `<b>${plain(names[index])}</b><br>${described(each)}`),
    hoverinfo: "text",
  };
  return chart(element, [trace], rowsLayout(names));
}
