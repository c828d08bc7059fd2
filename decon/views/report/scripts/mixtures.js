// The report of a run on mixtures: the types' genes, and the start of all its pages.
const [signatures] = data.views;

async function typeRanking(name) {
  const at = signatures.types.indexOf(name);
  const variables = [
    "signature_mean",
    "signature_sd",
    "other_mean",
    "fold_low",
    "inverse_fold_high",
    "minus_log_q",
  ];
  const [mean, sd, other, foldLow, inverse, surprise] = await Promise.all(
    variables.map((each) => valuesAt(signatures, each, at)),
  );
  return inOrder(
    data.ids.map((_, gene) => ({
      gene,
      ...withInterval(mean[gene], sd[gene]),
      other: other[gene],
      fold: mean[gene] / other[gene],
      foldLow: foldLow[gene],
      foldHigh: 1 / inverse[gene],
      q: Math.exp(-surprise[gene]),
    })),
  );
}

const hasLevels = (name) => Boolean(signatures?.isKnown[signatures.types.indexOf(name)]);

async function showTypes() {
  const rankingOf = (name) => ({ in: name, "genes.find": "", "genes.rows": "" });
  if (state.in && !hasLevels(state.in)) {
    throw new Missing(
      `This run has no expression for a cell type “${state.in}”. `,
      link({ in: "" }, "See the types"),
      ".",
    );
  }
  const title = state.in ? `Genes higher in ${state.in} than in any other type` : "Cell types";
  fill(byId("rankings-name"), title);
  if (state.in) {
    const rows = await stillWanted(typeRanking(state.in));
    fill(
      byId("ranking"),
      html(
        "p",
        {},
        `Confidently higher: ${plural(rows.filter(isDiscovery).length, "gene")}. `,
        link({ in: "" }, "Back to all types"),
        ".",
      ),
      rankingTable("genes", title, rows, "Highest other type"),
    );
    return title;
  }
  const summaries = await stillWanted(
    Promise.all(
      data.types.map(async ({ name, cells }) => ({
        name,
        cells,
        link: hasLevels(name) && rankingOf(name),
        ...(hasLevels(name) && summaryOf(await typeRanking(name))),
        note: hasLevels(name) ? "" : "The mixtures cannot give its expression.",
      })),
    ),
  );
  fill(
    byId("ranking"),
    signatures &&
      html(
        "p",
        {},
        "Genes that are higher in one type than in any other. Choose a type for its whole list.",
      ),
    leadersTable("leaders", "Type", summaries),
  );
  return title;
}

async function showSignature() {
  if (!signatures) return "Genes";
  fill(byId("gene-name"), "Genes");
  const gene = state.gene ? geneAt("gene") : signatures.firstGene;
  const values = await stillWanted(valuesOfGene(signatures, gene));
  const levels = signatures.types.map((name, at) => ({
    name,
    ...withInterval(values("signature_mean", at), values("signature_sd", at)),
  }));
  const [title, top] = [geneNames[gene], largest(levels.flatMap(({ mean, high }) => [mean, high]))];
  const draw = (width) =>
    rowsChart({
      width,
      label: title,
      names: signatures.types,
      series: [{ look: SOLID, levels }],
      top,
    });
  const caption = `Expression in each type, with its 95% interval, in ${data.units ? "counts per million" : "the mixtures' own units, on a linear scale"}.`;
  fill(byId("gene-name"), geneLabel(gene));
  say(byId("status"), data.statusNotes[signatures.status[gene]]);
  fill(
    byId("signature"),
    top > 0 && [
      draw(Math.min(byId("signature").clientWidth, 700)),
      html("p", { class: "muted" }, caption),
      saveButtons(title, () => framed(draw(700), title, caption)),
      table({
        id: "levels",
        file: title,
        noun: "type",
        rows: levels,
        columns: [textColumn("Type", "type", (row) => row.name), ...levelColumns()],
      }),
    ],
  );
  return title;
}

startGeneSearch(byId("search"), opening, true);
startPages(
  {
    proportions: showProportions,
    rankings: showTypes,
    gene: showSignature,
    methods: () => "Methods",
  },
  () => (state.gene ? "gene" : "proportions"),
);
