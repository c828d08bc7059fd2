// The page of the clusters of similar genes.
const HEAT_COLOURS = ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"];
const HEAT_DOUBLINGS = 2;

// Gates down and clusters across.
function heatmap({ relative }, gates, width) {
  const left = clamp(largest(gates.map((gate) => textWidth(gate))), 42, 140) + 8;
  const [pitch, top] = [clamp((width - left) / relative.length, 18, 40), 72];
  const colour = (fold) =>
    fold === null ? "#888" : shade(0.5 + Math.log2(fold) / (2 * HEAT_DOUBLINGS), HEAT_COLOURS);
  const folds = indices(2 * HEAT_DOUBLINGS + 1).map((at) => 2 ** (at - HEAT_DOUBLINGS));
  return picture(
    Math.max(left + pitch * relative.length, 340),
    top + 15 * gates.length,
    "Each cluster's level in each gate",
    text(0, 10, "Level in the gate, as a multiple of the gene's average"),
    folds.map((fold, at) => [
      box(44 * at, 16, 44, 9, colour(fold)),
      text(44 * at + 22, 38, `${fold}×`, MIDDLE),
    ]),
    text(left - 6, top - 6, "Cluster", END),
    gates.map((gate, row) => text(left - 6, top + 15 * row + 11, shortened(gate, left - 7), END)),
    relative.map((levels, at) => [
      text(left + pitch * (at + 0.5), top - 6, at + 1, MIDDLE),
      levels.map((fold, row) =>
        box(
          left + pitch * at,
          top + 15 * row,
          pitch - 1,
          14,
          colour(fold),
          {},
          svg("title", {}, `Cluster ${at + 1} in ${gates[row]}: ${shown(fold)}×`),
        ),
      ),
    ]),
  );
}

function clustersOf(profiles) {
  const members = profiles.descriptions.map(() => []);
  profiles.cluster.forEach((cluster, gene) => members[cluster - 1]?.push(gene));
  return members.map((genes, at) => {
    const centre = profiles.vectors.map((column) =>
      genes.reduce((sum, gene) => sum + column[gene], 0),
    );
    const rows = alongside(
      profiles,
      genes,
      centre.map((part) => part / Math.hypot(...centre)),
    );
    return {
      number: at + 1,
      rows,
      description: profiles.descriptions[at] || "no simple description",
    };
  });
}

function clustersTable(clusters) {
  const typical = ({ rows }) => rows.slice(0, 6).map(({ gene }) => gene);
  const name = ({ number }) => link(openCluster(number), `Cluster ${number}`, `cluster-${number}`);
  return table({
    id: "cluster-list",
    file: "clusters",
    noun: "cluster",
    rows: clusters,
    firstRows: 20,
    columns: [
      numberColumn("Cluster", "cluster", (row) => row.number, { show: name }),
      numberColumn("Genes", "genes", (row) => row.rows.length, {
        show: (row) => whole(row.rows.length),
      }),
      textColumn("Pattern", "description", (row) => row.description),
      textColumn(
        "Most typical",
        "examples",
        (row) =>
          typical(row)
            .map((gene) => geneNames[gene])
            .join(" "),
        {
          wraps: true,
          show: (row) => joined(typical(row).map((gene) => geneLink(gene, "typical"))),
        },
      ),
    ],
  });
}

async function showClusters() {
  const [part, heading, view] = [
    byId("clusters"),
    fill(byId("clusters-name"), "Clusters of genes"),
    viewAt(),
  ];
  const profiles = await stillWanted(profilesOf(view));
  const clusters = clustersOf(profiles);
  const caution = profiles.caution && html("p", { class: "warning" }, profiles.caution);
  if (state.cluster) {
    const chosen = clusters.find(({ number }) => String(number) === state.cluster);
    const back = link({ cluster: "" }, "See all clusters");
    if (!chosen) throw new Missing(`There is no cluster “${state.cluster}” here. `, back, ".");
    fill(heading, `Cluster ${chosen.number}: ${chosen.description}`);
    fill(
      part,
      html("p", {}, "Its genes, the most typical first. ", back, "."),
      caution,
      table({
        id: "members",
        file: `cluster-${chosen.number}`,
        noun: "gene",
        rows: chosen.rows,
        columns: likenessColumns("members", profiles),
      }),
    );
  } else if (clusters.length) {
    const samples = data.checks[data.conditions.indexOf(view.condition)];
    const gates = profiles.samples.map(
      (name) => samples.find(({ sample }) => sample === name)?.gate ?? name,
    );
    const flat = profiles.detected.filter((gene) => !profiles.cluster[gene]).length;
    const words = `Genes whose measurements rise and fall together over the gates. Another ${plural(flat, "gene")} varied no more than noise.`;
    fill(
      part,
      html("p", {}, words),
      caution,
      clustersTable(clusters),
      html("h4", {}, "What was measured"),
      html("div", { class: "scroll" }, heatmap(profiles, gates, part.clientWidth)),
      saveButtons("clusters", () =>
        framed(heatmap(profiles, gates, 1100), "Clusters of genes", words),
      ),
    );
  } else {
    fill(
      part,
      html(
        "p",
        {},
        profiles.comparisons
          ? "No gene varies between gates more than noise, so there are no clusters."
          : ONE_GATE,
      ),
    );
  }
  return heading.textContent;
}
