// The page that ranks every gene in a lineage, tissue or cell against all other cells.
const ranking = ({ name, kind }) => ({
  page: "rankings",
  in: name,
  as: kind,
  "genes.find": "",
  "genes.rows": "",
});

function setOf(anatomy, place) {
  const [cells, share, stored, compared, higher, lower, around] = anatomy.sets[place.set];
  return {
    cells,
    share,
    stored,
    compared,
    around,
    isResolved: Boolean(state.direction === "lower" ? lower : higher),
  };
}

// A set that is never tested has no comparison in the page, so the other cells are the whole less it.
async function sidesOf(view, { share, stored, compared }) {
  const [level, at] = stored ?? ["here", compared];
  const columns = [
    [`${level}_mean`, at],
    [`${level}_sd`, at],
    ["there_mean", compared],
    ["there_sd", compared],
    ["correlation", compared],
    ["whole_mean", compared === null ? 0 : null],
  ];
  const [mean, sd, other, otherSd, correlation, overall] = await Promise.all(
    columns.map((each) => valuesAt(view, ...each)),
  );
  const rest = (gene) =>
    compared === null
      ? {
          other: Math.max(overall[gene] - share * mean[gene], 0) / (1 - share),
          otherSd: 0,
          correlation: 0,
        }
      : {
          other: other[gene],
          otherSd: otherSd[gene],
          correlation: Math.min(correlation[gene] - 1, 1),
        };
  return (gene) => ({ mean: mean[gene], sd: sd[gene], ...rest(gene) });
}

async function rankingOf(view, place) {
  const [set, isLower] = [setOf(anatomyOf(view), place), state.direction === "lower"];
  return ranked(view, await sidesOf(view, set), set.isResolved, isLower);
}

const estimateWords = ({ condition, method }) =>
  `${condition ? `condition ${condition}, ` : ""}method ${method}`;

function unresolvedWords(anatomy, place) {
  const words = anatomy.enclosing[setOf(anatomy, place).around];
  const holds = ({ nodes: [root] }) =>
    place.nodes.every((node) => root <= node && node < anatomy.stop[root]);
  const lineage = anatomy.places.findLast(
    (each) => each.kind === "lineage" && holds(each) && setOf(anatomy, each).isResolved,
  );
  return [
    `The gates cannot tell ${place.name} apart from other cells, so no gene is called a discovery there, and the order ` +
      "below owes more to the method than to the data.",
    words && ` The smallest set around it that the gates do resolve is: ${words}.`,
    lineage && [
      " The nearest lineage that can be tested is ",
      link(ranking(lineage), lineage.name),
      ".",
    ],
  ];
}

async function showRanking(view, place) {
  const [anatomy, way] = [anatomyOf(view), state.direction === "lower" ? "lower" : "higher"];
  const set = setOf(anatomy, place);
  if (!set.cells) throw new Missing(`No cell of ${place.name} is in any sample.`);
  if (set.share > 1 - 1e-6)
    throw new Missing(
      `${place.name} leaves no cells to compare with. Choose a smaller part of it.`,
    );
  const name =
    place.kind === "tissue" || place.nodes.length > 1 ? place.name : `${place.kind} ${place.name}`;
  const title = set.isResolved ? `Genes ${way} in ${name}` : `Genes in ${name}: unresolved`;
  fill(byId("rankings-name"), title);
  fill(byId("places"));
  fill(byId("ranking"), html("p", { class: "muted" }, "Ranking…"));
  const rows = await stillWanted(rankingOf(view, place));
  const twin = anatomy.places.find((other) => other.name === place.name && other.set !== place.set);
  const question = `${place.name} (${plural(set.cells, "cell")}) against all other cells (${estimateWords(view)}). `;
  const tested = rows.filter(({ q }) => !Number.isNaN(q)).length;
  fill(
    byId("ranking"),
    html(
      "p",
      {},
      question,
      tested > 0 &&
        html(
          "b",
          {},
          `${whole(rows.filter(isDiscovery).length)} of ${plural(tested, "tested gene")} are confidently ${way}. `,
        ),
      twin && [link(ranking(twin), `Rank the ${twin.kind} ${twin.name} instead`), ". "],
      link({ in: "", as: "" }, "Back to the overview"),
      ".",
    ),
    !set.isResolved && html("p", { class: "warning" }, unresolvedWords(anatomy, place)),
    set.isResolved &&
      !set.stored &&
      view.isBounded &&
      html(
        "p",
        { class: "warning" },
        "For these cells the report has only an upper bound on the error, so the command decon top may find more genes.",
      ),
    !view.columns.cell_sd &&
      html(
        "p",
        { class: "warning" },
        `${view.method} gives no intervals, so genes are ranked by fold and none is tested.`,
      ),
    rankingTable("genes", `${title}-${view.label}`, rows, "Other cells"),
  );
  return title;
}

// Rows are added as they are worked out, since a genome takes a moment for each.
const keptSummaries = new Map();
async function showOverview(view) {
  const anatomy = anatomyOf(view);
  const title = `Genes ${state.direction === "lower" ? "lower" : "higher"} in one place than in all other cells`;
  fill(byId("rankings-name"), title);
  fill(
    byId("ranking"),
    html(
      "p",
      {},
      `For ${estimateWords(view)}. Choose a row for its whole list, or type any name above.`,
    ),
  );
  const keyOf = (place) => [view.key, place.set, state.direction].join();
  const summaries = anatomy.prominent
    .map((at) => anatomy.places[at])
    .map((place) => {
      const { cells, isResolved } = setOf(anatomy, place);
      const note = !isResolved
        ? "The gates cannot tell it from other cells."
        : view.columns.cell_sd
          ? "…"
          : "Not tested: no intervals.";
      return {
        place,
        cells,
        note,
        name: place.name,
        link: ranking(place),
        ...keptSummaries.get(keyOf(place)),
      };
    });
  const show = () =>
    keepingFocus(() => fill(byId("places"), leadersTable("leaders", "Place", summaries)));
  show();
  for (const summary of summaries.filter(({ note }) => note === "…")) {
    const found = { ...summaryOf(await stillWanted(rankingOf(view, summary.place))), note: "" };
    keptSummaries.set(keyOf(summary.place), found);
    Object.assign(summary, found);
    if (!byId("places").matches(":active")) show(); // or the link being clicked would be replaced
  }
  show();
  return title;
}

function showRankings() {
  fill(byId("rankings-name"), "Rankings");
  const view = viewAt();
  return state.in
    ? showRanking(view, anatomyOf(view).placeNamed(state.in, state.as, ranking))
    : showOverview(view);
}

function startRankingsPage() {
  startSearch(
    byId("place"),
    (typed) => anatomyOf(viewAt()).suggestions(typed, ranking),
    (name) => ranking({ name, kind: "" }),
  );
}
