// Similar genes. Their likeness rests on what the gates measured, and on no estimate.
const ONE_GATE = "Every sample holds the same cells, so genes have no profiles to compare.";

const keptProfiles = new Map();
function profilesOf({ condition }) {
  const view = data.profiles[data.conditions.indexOf(condition)];
  const read = async () => {
    const columns = await Promise.all(
      view.samples.map((_, gate) => valuesAt(view, "vector", gate)),
    );
    const level = await valuesAt(view, "level", 0);
    const vectors = columns.map((column) => column.map((value) => value - 2));
    return {
      ...view,
      level,
      vectors,
      detected: indices(level.length).filter((gene) => level[gene] > 0),
    };
  };
  if (!keptProfiles.has(view)) keptProfiles.set(view, read());
  return keptProfiles.get(view);
}

// The genes in order of their profiles' product with a direction.
function alongside({ vectors }, genes, direction) {
  const similarity = (gene) =>
    direction.reduce((sum, part, gate) => sum + part * vectors[gate][gene], 0);
  return genes
    .map((gene) => ({ gene, similarity: similarity(gene) }))
    .sort((one, other) => other.similarity - one.similarity);
}

const likenessColumns = (id, { level }) => [
  ...geneColumns(id, (row) => row.gene),
  numberColumn("Similarity", "similarity", (row) => row.similarity, {
    show: (row) => row.similarity.toFixed(2),
  }),
  numberColumn(
    data.units ? `Average (${data.units})` : "Average",
    "level",
    (row) => level[row.gene],
  ),
];

const openCluster = (cluster) => ({
  page: "clusters",
  cluster,
  "members.find": "",
  "members.rows": "",
});

async function showSimilar({ view, gene }) {
  const heading = html("h4", {}, `Genes like ${geneNames[gene]}`);
  fill(byId("similar"), heading);
  const profiles = await stillWanted(profilesOf(view));
  if (!profiles.comparisons || !(profiles.level[gene] > 0)) {
    return fill(
      byId("similar"),
      heading,
      html("p", {}, profiles.comparisons ? "None, since it was not detected." : ONE_GATE),
    );
  }
  const rows = alongside(
    profiles,
    profiles.detected.filter((other) => other !== gene),
    profiles.vectors.map((column) => column[gene]),
  );
  const cluster = profiles.cluster[gene];
  const doubts = present([
    profiles.caution,
    profiles.varies[gene] === "0" &&
      `${geneNames[gene]} varies between gates no more than noise, so matches are by chance.`,
  ]);
  return fill(
    byId("similar"),
    heading,
    html(
      "p",
      { class: "muted" },
      "Similarity is the correlation of two genes' measurements over the gates, lowered for genes that " +
        "vary little more than noise. ",
      cluster > 0 && [
        `${geneNames[gene]} is in `,
        link(openCluster(cluster), `cluster ${cluster}`, "own-cluster"),
        ".",
      ],
    ),
    doubts.map((words) => html("p", { class: "warning" }, words)),
    table({
      id: "alike",
      file: `like-${geneNames[gene]}`,
      noun: "gene",
      rows,
      firstRows: 10,
      columns: [
        ...likenessColumns("alike", profiles),
        numberColumn("Cluster", "cluster", (row) => profiles.cluster[row.gene] || NaN),
      ],
    }),
  );
}
