// What lies under a gene's tree: its tissues, its samples and its table of cells.
function figure(heading, panel, draw, width, caption) {
  const save = saveButtons(`${panel.title}-${heading}`, () =>
    framed(draw(600), `${panel.title}. ${heading}`, caption),
  );
  return [html("h4", {}, heading), draw(width), html("p", { class: "muted" }, caption), save];
}

function tissuesPart(panel, width, suffix) {
  const { anatomy, tissues, scale } = panel;
  const isResolved = (at) => anatomy.tissues[at].resolved;
  const only = (wanted) => tissues.map((level, at) => (isResolved(at) === wanted ? level : null));
  const series = [
    { label: "resolved by the gates", look: SOLID, levels: only(true) },
    { label: "not told apart from other cells", look: HOLLOW, levels: only(false) },
  ];
  const names = anatomy.tissues.map(({ name }) => name);
  const draw = (wide) =>
    rowsChart({ width: wide, label: "Tissue averages", names, series, top: scale.tissues });
  const caption =
    "The average over each tissue's cells, with its 95% interval if the method gives one. " +
    "Differences between hollow points are not findings.";
  return html(
    "div",
    { id: `tissues${suffix}` },
    figure("Tissues", panel, draw, width, caption),
    folded(`tissue-table${suffix}`, "As a table", () =>
      table({
        id: `tissue-table${suffix}`,
        file: `${panel.title}-tissues`,
        noun: "tissue",
        rows: tissues.map((level, at) => ({ ...level, ...anatomy.tissues[at] })),
        columns: [
          textColumn("Tissue", "tissue", (row) => row.name),
          ...levelColumns(),
          textColumn("Resolved by the gates", "resolved", (row) => (row.resolved ? "yes" : "no")),
        ],
      }),
    ),
  );
}

function samplesPart(panel, width, suffix) {
  const {
    anatomy: { samples },
    measured,
    fitted,
    predicted,
    scale,
  } = panel;
  const plainly = (levels) => levels.map((level) => ({ ...level, words: shown(level.mean) }));
  const series = [
    { label: "predicted from the other gates", look: { fill: "#aab1b9" }, levels: predicted },
    {
      label: "fitted",
      look: { ...HOLLOW, fill: "none", stroke: BLUE, r: 5 },
      levels: plainly(fitted),
    },
    { label: "measured", look: { fill: INK, r: 3 }, levels: plainly(measured) },
  ];
  const draw = (wide) =>
    rowsChart({ width: wide, label: "Samples", names: samples, series, top: scale.samples });
  const caption = "What each sample measured, and what the estimate implies for it.";
  const prediction = panel.view.columns.held_out_mean
    ? [
        numberColumn("Predicted", "predicted", (at) => predicted[at].mean),
        ...intervalColumns(
          "95% interval",
          ["low", "high"],
          (at) => predicted[at].low,
          (at) => predicted[at].high,
        ),
      ]
    : [];
  return html(
    "div",
    { id: `samples${suffix}` },
    figure("Samples", panel, draw, width, caption),
    folded(`sample-table${suffix}`, "As a table", () =>
      table({
        id: `sample-table${suffix}`,
        file: `${panel.title}-samples`,
        noun: "sample",
        rows: indices(samples.length),
        columns: [
          textColumn("Sample", "sample", (at) => samples[at]),
          numberColumn("Measured", "measured", (at) => measured[at].mean),
          numberColumn("Fitted", "fitted", (at) => fitted[at].mean),
          ...prediction,
        ],
      }),
    ),
  );
}

function cellTable(panel, id) {
  const { anatomy } = panel;
  const byLineage = state.colour === "lineage";
  const kind = byLineage ? "lineage" : "cell";
  const nodes = anatomy.nodes.filter((node) => byLineage || anatomy.cell[node] >= 0);
  const name = ({ node }) => anatomy.names[node];
  const show = (row) =>
    link(showing(anatomy, { name: name(row), nodes: [row.node] }), name(row), `${id}-${row.node}`);
  return table({
    id,
    file: `${panel.title}-${kind}s`,
    noun: kind,
    rows: nodes.map((node) => ({ node, ...(byLineage ? panel.lineages : panel.cells)[node] })),
    columns: present([
      textColumn(byLineage ? "Lineage" : "Cell", kind, name, { show }),
      anatomy.isTree && [
        textColumn("Name", "terminal_name", ({ node }) => anatomy.terminalNames[node]),
        textColumn("Tissue", "tissue", ({ node }) => anatomy.fates[node]),
      ],
      levelColumns(),
      !byLineage && [
        numberColumn("Group", "group", ({ node }) =>
          anatomy.groupOf(node) < 0 ? NaN : anatomy.groupOf(node),
        ),
        numberColumn(
          "Cells in the group",
          "group_size",
          ({ node }) => anatomy.groups[anatomy.groupOf(node)]?.size ?? NaN,
        ),
      ],
    ]),
  });
}
