// The page of a run on sorted fractions.
const treeChart = new TreeChart(byId("tree"), data.tree);

function samplesChart(names, { observed, fitted }) {
  const dots = (name, x, marker) => ({
    name, x, y: count(names.length), mode: "markers", marker, cliponaxis: false, hoverinfo: "text",
    hovertext: x.map((value, at) => `<b>${plain(names[at])}</b><br>${name} ${shown(value)}`),
  });
  const traces = [
    dots("measured", observed, { color: INK, symbol: "diamond", size: 7 }),
    dots("fitted", fitted, { color: BLUE, symbol: "circle-open", size: 11 }),
  ];
  const legend = { orientation: "h", x: 0, y: 1, yanchor: "bottom" };
  return chart(byId("samples"), traces, { ...rowsLayout(names), showlegend: true, legend });
}

const redraw = startGenes(
  () => data.views[byId("view").selectedIndex],
  async (values, view) => {
    await treeChart.show(values, byId("level")?.value === "lineage");
    await new Promise((resume) => setTimeout(resume)); // the tree is painted first
    if (data.tissues.length) {
      await intervalChart(byId("tissues"), data.tissues, values.tissue_mean, values.tissue_variance);
    }
    await samplesChart(view.samples, values);
  },
);

byId("view").onchange = ({ target }) => {
  document.querySelectorAll("[data-view]").forEach((each, at) => (each.hidden = at !== target.selectedIndex));
  redraw();
};

if (data.tree) {
  byId("level").onchange = redraw;
  byId("whole").onclick = () => treeChart.zoom(treeChart.whole);
  byId("cell").onchange = ({ target }) => {
    const typed = target.value.trim();
    const lists = [data.tree.names, data.tree.terminalNames];
    const node = [(name) => name === typed, (name) => name.toLowerCase() === typed.toLowerCase()]
      .flatMap((test) => lists.map((names) => names.findIndex(test)))
      .find((found) => found >= 0);
    target.ariaInvalid = Boolean(typed) && node === undefined;
    if (typed && node !== undefined) treeChart.zoomTo(node);
  };
}

document.querySelectorAll(".histogram").forEach((element, at) => {
  const { x, y } = data.histograms[at];
  const layout = { height: 220, bargap: 0.05, yaxis: { title: { text: "Genes" } } };
  chart(element, [{ type: "bar", x, y, marker: { color: BLUE } }], layout);
});
