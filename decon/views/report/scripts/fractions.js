// The report of a run on sorted fractions.
startGenePage();
startRankingsPage();
// The verdict is given in full on the first screen, and in one line after that.
const withVerdict = (show) => () => {
  byId("verdict-list").hidden =
    Boolean(state.page || state.gene) || !byId("verdict-list").children.length;
  return show();
};
const PAGES = {
  gene: showGene,
  rankings: showRankings,
  clusters: showClusters,
  samples: showSamples,
  methods: showMethods,
};
startPages(
  Object.fromEntries(Object.entries(PAGES).map(([name, show]) => [name, withVerdict(show)])),
  () => "gene",
);
