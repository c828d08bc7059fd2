// The pages of the samples' checks and of how the calculations ended.
const orUnknown = (value) => value ?? NaN;

function predictionChart(samples, condition) {
  const rows = samples.filter(({ predicted }) => predicted !== null);
  if (!rows.length) return null;
  const only = (wanted) =>
    rows.map(({ predicted, flag }) =>
      Boolean(flag) === wanted ? { mean: predicted, words: shown(predicted) } : null,
    );
  const title = "How well each gate was predicted when left out";
  const draw = (width) =>
    rowsChart({
      width,
      label: title,
      names: rows.map(({ sample }) => sample),
      axis: "Correlation with the measurements",
      series: [
        { label: "flagged", look: { fill: ORANGE }, levels: only(true) },
        { label: "not flagged", look: SOLID, levels: only(false) },
      ],
      top: 1,
      bottom: Math.min(0, ...rows.map(({ predicted }) => predicted - 0.05)),
    });
  return [
    html("h4", {}, title),
    draw(Math.min(byId("samples-name").clientWidth, 640)),
    saveButtons(`left-out-gates-${condition}`, () =>
      framed(draw(640), title, "1 is perfect, and 0 is no better than chance."),
    ),
  ];
}

function showSamples() {
  data.checks.forEach((samples, at) => {
    const condition = data.conditions[at];
    const number = (label, key, more) =>
      samples.some((row) => Number.isFinite(row[key])) &&
      numberColumn(label, key, (row) => orUnknown(row[key]), more);
    const columns = present([
      textColumn("Sample", "sample", (row) => row.sample),
      textColumn("Flag", "flag", (row) => row.flag, { show: (row) => row.flag || "none" }),
      samples.some(({ flag }) => flag) &&
        textColumn("What to do", "advice", (row) => row.advice, { wraps: true }),
      textColumn("Gate", "gate", (row) => row.gate),
      number("Library size", "library_size", {
        show: (row) =>
          row.library_size >= 1000 ? whole(Math.round(row.library_size)) : shown(row.library_size),
      }),
      number("Share of RNA", "share", { show: (row) => percent(row.share) }),
      number("Replicates agree", "replicate_agreement"),
      number("Predicted when left out", "predicted"),
      number("Typical error (fold)", "held_out_fold"),
      number("Within the interval", "held_out_covered", {
        show: (row) => percent(row.held_out_covered),
      }),
      number("Agrees with the reference", "reference_agreement"),
    ]);
    const groups = anatomyOf({ condition })
      .groups.map((group, number) => ({ ...group, number }))
      .filter(({ size }) => size > 1);
    fill(
      byId(`quality-${at}`),
      table({
        id: `checks${at}`,
        file: `samples-${condition}`,
        noun: "sample",
        rows: samples,
        columns,
        flagged: (row) => row.flag,
      }),
      predictionChart(samples, condition),
      groups.length > 0 &&
        folded(`groups${at}`, "The groups of cells that the gates cannot tell apart", () =>
          table({
            id: `groups${at}`,
            file: `groups-${condition}`,
            noun: "group",
            rows: groups.sort((one, other) => other.size - one.size),
            columns: [
              numberColumn("Group", "group", (row) => row.number),
              numberColumn("Cells", "cells", (row) => row.size, { show: (row) => whole(row.size) }),
              textColumn("Which", "description", (row) => row.words, { wraps: true }),
            ],
          }),
        ),
    );
  });
}

function histogram(title, edges, counts, width) {
  const [left, bottom, top] = [50, 150, largest(counts) || 1];
  const x = (value) =>
    left + ((width - left - 16) * (value - edges[0])) / (edges.at(-1) - edges[0]);
  const y = (genes) => bottom - ((bottom - 10) * genes) / top;
  return [
    html("h4", {}, title),
    picture(
      width,
      bottom + 22,
      title,
      upright(10, bottom / 2, "Genes"),
      ticks(0, top, 4)
        .filter(Number.isInteger)
        .map((tick) => [
          line(left, y(tick), width, y(tick), FAINT),
          text(left - 4, y(tick) + 4, tickLabel(tick), END),
        ]),
      ticks(edges[0], edges.at(-1), 5).map((tick) =>
        text(x(tick), bottom + 15, Number(tick.toPrecision(5)), MIDDLE),
      ),
      counts.map((genes, at) =>
        box(x(edges[at]), y(genes), x(edges[at + 1]) - x(edges[at]) - 1, bottom - y(genes), BLUE),
      ),
    ),
  ];
}

function showMethods() {
  const width = Math.min(byId("convergence").clientWidth, 560);
  const count = (status, at) =>
    numberColumn(status, status, (row) => row.counts[at], { show: (row) => whole(row.counts[at]) });
  fill(
    byId("convergence"),
    table({
      id: "endings",
      file: "genes-by-status",
      noun: "estimate",
      rows: data.endings,
      columns: [
        textColumn("Estimate", "estimate", (row) => row.label),
        ...data.statuses.map(count),
      ],
    }),
    data.endings.map(({ label, troubled, histograms }, at) => [
      troubled.length > 0 && [
        html("h4", {}, `Genes not to trust: ${label}`),
        table({
          id: `troubled${at}`,
          file: `unsettled-genes-${label}`,
          noun: "gene",
          rows: troubled,
          columns: [
            ...geneColumns(`troubled${at}`, ([gene]) => gene),
            textColumn("Status", "status", ([, status]) => data.statuses[status]),
          ],
        }),
      ],
      histograms.map(([title, edges, counts]) =>
        histogram(`${label}: ${title}`, edges, counts, width),
      ),
    ]),
  );
}
