// The page of one gene, or of two genes, conditions or methods side by side.
const isComparing = () => Boolean(state.gene2 || state.condition2 || state.method2);

function nodeLevels(view, values, byLineage) {
  const anatomy = anatomyOf(view);
  return anatomy.nodes.map((node) => {
    const [level, at] =
      byLineage && !anatomy.isTerminal(node) ? ["lineage", node] : ["cell", anatomy.cell[node]];
    return withInterval(values(`${level}_mean`, at), values(`${level}_sd`, at));
  });
}

// A gene in one estimate.
async function estimateOf(view, gene) {
  const [anatomy, values] = [anatomyOf(view), await valuesOfGene(view, gene)];
  const each = (names, mean, sd) =>
    names.map((_, at) => withInterval(values(mean, at), values(sd, at)));
  return {
    view,
    gene,
    anatomy,
    values,
    title: `${geneNames[gene]}: ${view.label}`,
    cells: nodeLevels(view, values, false),
    lineages: nodeLevels(view, values, true),
    tissues: each(anatomy.tissues, "tissue_mean", "tissue_sd"),
    measured: each(anatomy.samples, "observed"),
    fitted: each(anatomy.samples, "fitted"),
    predicted: each(anatomy.samples, "held_out_mean", "held_out_sd"),
  };
}

// Colours share one scale over every condition and method. The axes, which must also hold the
// intervals, share one over every condition of the methods on show.
function scaleOver(estimates, methods) {
  const top = (levels) => largest(levels.flatMap(({ mean, high }) => [mean, high])) || 1;
  const onShow = estimates.filter(({ view }) => methods.includes(view.method));
  const inView = ({ anatomy, cells }) => {
    const [first, last] = rangeInView(anatomy);
    return anatomy.terminals.slice(first, last + 1).map((node) => cells[node]);
  };
  return {
    isLog: state.scale === "log",
    colour: largest(estimates.flatMap(({ cells }) => cells.map(({ mean }) => mean))) || 1,
    band: top(onShow.flatMap(inView)),
    tissues: top(onShow.flatMap(({ tissues }) => tissues)),
    samples: top(
      onShow.flatMap(({ measured, fitted, predicted }) => [...measured, ...fitted, ...predicted]),
    ),
  };
}

async function panelsInAddress() {
  const first = state.gene ? geneAt("gene") : data.firstGene;
  const wanted = [[first, viewAt()]];
  if (isComparing()) wanted.push([state.gene2 ? geneAt("gene2") : first, viewAt("2")]);
  const genes = [...new Set(wanted.map(([gene]) => gene))];
  const all = await stillWanted(
    Promise.all(genes.flatMap((gene) => data.views.map((view) => estimateOf(view, gene)))),
  );
  const methods = wanted.map(([, view]) => view.method);
  return wanted.map(([gene, view]) => ({
    ...all.find((each) => each.gene === gene && each.view === view),
    scale: scaleOver(
      all.filter((each) => state.together || each.gene === gene),
      methods,
    ),
  }));
}

function nodeWords({ anatomy, cells, lineages }, node) {
  const hasLineage = !anatomy.isTerminal(node);
  return present([
    html("b", {}, anatomy.fullName(node)),
    anatomy.fate(node) && `Fate: ${anatomy.fate(node)}.`,
    anatomy.cell[node] >= 0 && `This cell: ${described(cells[node])}.`,
    hasLineage && `With its descendants: ${described(lineages[node])}.`,
    anatomy.resolution(node),
  ]);
}

// The place that the address marks. A name that is not known marks nothing, and the page says so.
function markedPlace(anatomy) {
  try {
    say(byId("cell-problem"));
    return state.cell && anatomy.placeNamed(state.cell, "", (place) => showing(anatomy, place));
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    return say(byId("cell-problem"), error.content);
  }
}

function markedWords(panel, place) {
  if (!place) return [];
  const ranking = link(
    { page: "rankings", in: place.name, as: place.kind },
    `Rank the genes of ${place.name}`,
  );
  if (place.nodes.length === 1) return [...nodeWords(panel, place.nodes[0]), ranking];
  const cells = place.nodes.map((node) =>
    link({ cell: panel.anatomy.names[node] }, panel.anatomy.names[node]),
  );
  const count = `${place.name} is ${plural(cells.length, "cell")}, all marked in blue.`;
  return [
    html("b", {}, count),
    ranking,
    html("details", {}, html("summary", {}, "Which cells"), joined(cells)),
  ];
}

const noIntervals = ({ method, columns }) =>
  !columns.cell_sd && `${method} gives no intervals, so nothing here shows how sure a value is.`;

function showTree(panel, frame, place, suffix) {
  const { anatomy, view, scale } = panel;
  const byLineage = state.colour === "lineage";
  const drawing = (width) =>
    new TreeDrawing(
      {
        anatomy,
        scale,
        levels: byLineage ? panel.lineages : panel.cells,
        range: rangeInView(anatomy),
        marked: place?.nodes ?? [],
        label: `${panel.title}, in every cell`,
      },
      width,
    );
  const current = place?.nodes.length === 1 ? place.nodes[0] : undefined;
  connectTree(frame, drawing(frame.clientWidth), current, (node) => nodeWords(panel, node));
  const caption = [
    anatomy.isTree &&
      `Colour is the mean ${byLineage ? "over each cell and its descendants" : "in each cell"}.`,
    "The gates cannot tell the cells of one group apart: differences within it come from the method, not the data.",
    place && `Marked in blue: ${place.name}.`,
    noIntervals(view),
    data.statusNotes[view.status[panel.gene]],
    `${data.title}.`,
  ];
  const name = [geneNames[panel.gene], data.views.length > 1 && view.label, state.zoom]
    .filter(Boolean)
    .join("-");
  fill(
    byId(`save${suffix}`),
    saveButtons(name, () => framed(drawing(1200).picture, panel.title, present(caption).join(" "))),
  );
}

function showPanel(panel, suffix, scaleNote) {
  const part = (name) => byId(name + suffix);
  const { view, gene } = panel;
  const place = markedPlace(panel.anatomy);
  say(part("panel-title"), isComparing() && panel.title);
  say(part("status"), data.statusNotes[view.status[gene]]);
  const departure = view.departure?.[gene] ?? NaN;
  say(
    part("departure"),
    departure >= 0 &&
      `The samples put this gene about ${shown(2 ** departure)}-fold from the single-cell reference in a typical cell type.`,
  );
  say(part("no-intervals"), noIntervals(view));
  say(part("scale-note"), panel.anatomy.isTree && scaleNote);
  showTree(panel, part("tree"), place, suffix);
  say(
    part("readout"),
    markedWords(panel, place).map((words) => html("div", {}, words)),
  );
  const charts = part("charts");
  const width = Math.floor(
    charts.clientWidth > 900 ? (charts.clientWidth - 32) / 2 : charts.clientWidth,
  );
  fill(
    charts,
    panel.tissues.length > 0 && tissuesPart(panel, width, suffix),
    samplesPart(panel, width, suffix),
  );
  const id = `cell-table${suffix}`;
  fill(
    part("cells"),
    folded(id, "Every cell as a table", () => cellTable(panel, id)),
  );
}

async function showGene() {
  fill(byId("gene-name"), "Gene");
  const panels = await panelsInAddress();
  const genes = [...new Set(panels.map(({ gene }) => gene))];
  fill(
    byId("gene-name"),
    genes.map(geneLabel).join(" and "),
    !isComparing() && html("small", {}, ` ${panels[0].view.label}`),
  );
  byId("search").value = geneKey(genes[0]);
  byId("compare").open ||= isComparing();
  byId("panel2").hidden = byId("stop-comparing").hidden = !isComparing();
  byId("together").hidden = genes.length < 2;
  const scaleNote =
    genes.length > 1 && !state.together
      ? "Each gene has its own colour scale."
      : data.views.length > 1 && "One colour scale serves every condition and method.";
  panels.forEach((panel, at) => showPanel(panel, at ? "2" : "", scaleNote));
  await showSimilar(panels[0]);
  return panels.map(({ title }) => title).join(" and ");
}

function startGenePage() {
  const anatomy = () => anatomyOf(viewAt());
  const toCell = (name) => {
    const place = anatomy().places[anatomy().placeIndex.exact(name)[0]];
    return place ? showing(anatomy(), place) : { cell: name };
  };
  startGeneSearch(byId("search"), opening, true);
  startGeneSearch(byId("search2"), (name) => ({ gene2: name }));
  startSearch(
    byId("cell"),
    (typed) => anatomy().suggestions(typed, (place) => showing(anatomy(), place)),
    toCell,
  );
  byId("zoom-out").onclick = () => go(zoomOut(anatomy()));
  byId("whole").onclick = () => go(WHOLE_TREE);
  byId("stop-comparing").onclick = () =>
    go({ gene2: "", condition2: "", method2: "", together: "" });
}
