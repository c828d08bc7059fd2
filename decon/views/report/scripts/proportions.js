// The page of each mixture's proportions.
const typeNames = data.types.map(({ name }) => name);

// Past the palette's end its colours return, paler each time.
function typeColour(at) {
  const round = Math.floor(at / data.palette.length);
  return shade(1 - 0.55 ** round, [data.palette[at % data.palette.length], "#ffffff"]);
}

const mixtures = data.mixtures.map((name, row) => ({
  name,
  fit: data.fit[row] ?? NaN,
  isPoor: data.poor_fit[row],
  unknown: data.unknown_rna?.[row] ?? NaN,
  hasConverged: data.converged?.[row] ?? true,
  group: data.groups?.names[data.groups.of_mixture[row]] ?? "",
  ...Object.fromEntries(
    ["proportions", "lower", "upper"].map((key) => [
      key,
      data[key][row].map((share) => share ?? NaN),
    ]),
  ),
}));

function proportionsChart(rows, width) {
  const names = rows.map(({ name, isPoor }) => (isPoor ? `${name} *` : name));
  const left = Math.min(largest(names.map((name) => textWidth(name))), 0.4 * width) + 10;
  const entries = typeNames.map((name, at) => ({
    label: shortened(name, width - 40),
    draw: (x, y) => box(x - 7, y - 5, 14, 10, typeColour(at)),
  }));
  if (rows.some(({ isPoor }) => isPoor))
    entries.push({ label: "poor fit", draw: (x, y) => text(x, y + 6, "*") });
  const key = legend(entries, width, 0);
  const [pitch, length] = [16, width - left - 18];
  const end = key.bottom + pitch * rows.length;
  const bars = rows.map(({ name, proportions }, row) => {
    let start = 0;
    const y = key.bottom + pitch * row;
    return [
      text(left - 6, y + 11, shortened(names[row], left - 7), END),
      proportions.map(
        (share, at) =>
          share > 0 &&
          box(
            left + length * ((start += share) - share),
            y + 1,
            length * share,
            pitch - 3,
            typeColour(at),
            {},
            svg("title", {}, `${name}: ${typeNames[at]} ${percent(share)}`),
          ),
      ),
    ];
  });
  return picture(
    width,
    end + 36,
    "Proportions of the cell types in each mixture",
    key.parts,
    bars,
    [0, 25, 50, 75, 100].map((tick) =>
      text(left + (length * tick) / 100, end + 13, `${tick}%`, MIDDLE),
    ),
    text(left + length / 2, end + 30, `Proportion of the ${data.sharesOf ?? "mixture"}`, MIDDLE),
  );
}

function showProportions() {
  const mostly = ({ proportions }) => typeNames[proportions.indexOf(largest(proportions))];
  const rows = mixtures.filter(
    (row) =>
      (!state.only || row.isPoor === (state.only === "poor")) &&
      (!state.mostly || mostly(row) === state.mostly),
  );
  const ofType = (name, at) => [
    numberColumn(name, name, (row) => row.proportions[at], {
      show: (row) => [
        percent(row.proportions[at]),
        " ",
        Number.isFinite(row.lower[at]) &&
          html("small", {}, `(${percent(row.lower[at])} to ${percent(row.upper[at])})`),
      ],
    }),
    { name: `${name} low`, value: (row) => row.lower[at] },
    { name: `${name} high`, value: (row) => row.upper[at] },
  ];
  const columns = present([
    textColumn("Mixture", "mixture", (row) => row.name),
    data.groups && textColumn("Group", "group", (row) => row.group),
    numberColumn("Fit", "fit", (row) => row.fit, {
      show: (row) => shown(row.fit) + (row.isPoor ? " (poor)" : ""),
    }),
    { name: "poor_fit", value: (row) => String(row.isPoor) },
    typeNames.map(ofType),
    data.unknown_rna &&
      numberColumn("Unknown RNA", "unknown_rna", (row) => row.unknown, {
        show: (row) => percent(row.unknown),
      }),
    mixtures.some((row) => !row.hasConverged) &&
      textColumn("Converged", "converged", (row) => (row.hasConverged ? "yes" : "no")),
  ]);
  const width = Math.min(byId("shares").clientWidth, 900);
  const chart = (first, all) =>
    first.length > 0 && [
      proportionsChart(first, width),
      saveButtons("proportions", () =>
        framed(proportionsChart(all, 900), "Proportions of cell types", `${data.title}.`),
      ),
    ];
  fill(
    byId("shares"),
    table({
      id: "mixtures",
      file: "proportions",
      noun: "mixture",
      rows,
      columns,
      chart,
      firstRows: 30,
      flagged: (row) => row.isPoor,
    }),
  );
  fill(byId("tests"), data.proportion_tests && testsOfProportions(data.proportion_tests));
}

function testsOfProportions(rows) {
  const words = (label, key) => textColumn(label, key, (row) => row[key]);
  const share = (label, key) =>
    numberColumn(label, key, (row) => row[key] ?? NaN, { show: (row) => percent(row[key]) });
  const columns = [
    words("Type", "type"),
    words("Group", "group"),
    words("Control", "control"),
    share("In the group", "group_mean"),
    share("In the control", "control_mean"),
    numberColumn("q-value", "q_value", (row) => row.q_value ?? NaN),
  ];
  return [
    html("h3", {}, "Differences between groups"),
    html("p", { class: "muted" }, `Shaded rows differ at a false discovery rate of ${data.fdr}.`),
    table({
      id: "differences",
      file: "proportion-tests",
      noun: "test",
      rows,
      columns,
      flagged: (row) => (row.q_value ?? 1) <= data.fdr,
    }),
  ];
}
