// The page of a run on mixtures.
const PATTERNS = ["", "/", ".", "x"]; // for more types than there are colours
const MOST_NAMED = 80;

const shares = data.types.map((type, at) => ({
  type: "bar", name: plain(type), hoverinfo: "text",
  y: data.proportions.map((row) => row[at]),
  hovertext: data.mixtures.map((mixture, row) => {
    const [mean, low, high] = [data.proportions, data.lower, data.upper].map((all) => all[row][at]);
    return `<b>${plain(mixture)}</b><br>${plain(type)}: ${described({ mean, low, high })}`;
  }),
  marker: {
    color: data.palette[at % data.palette.length],
    pattern: { shape: PATTERNS[Math.floor(at / data.palette.length) % PATTERNS.length] },
  },
}));
const namedMixtures = data.mixtures.length <= MOST_NAMED ? data.mixtures : [];

chart(byId("proportions"), shares, {
  height: 380, barmode: "stack", bargap: namedMixtures.length ? 0.15 : 0, showlegend: true,
  xaxis: { tickvals: count(namedMixtures.length), ticktext: namedMixtures.map(plain), automargin: true },
  yaxis: { range: [0, 1], fixedrange: true, title: { text: "Proportion" } },
});

startGenes(
  () => data.views[0],
  (values) => intervalChart(byId("signature"), data.types, values.signature_mean, values.signature_variance),
);
