// The last steps of `decon top`, as in decon_core/analysis/enrichment.py. A browser test compares them.
const ROUNDING = 1e-6;
const isTestable = (view, gene) => data.testable.includes(Number(view.status[gene]));

// P(Z > z): a series near 0, and Laplace's continued fraction in the tails.
function normalTail(z) {
  if (z < 0) return 1 - normalTail(-z);
  const density = Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
  let sum = z;
  if (z < 3) {
    for (let n = 40; n > 0; n--) sum = z + (sum * z * z) / (2 * n + 1);
    return 0.5 - density * sum;
  }
  for (let n = 40; n > 0; n--) sum = z + n / sum;
  return density / sum;
}

// Fieller's 95% interval: the folds f at which here − f × there could be 0.
function foldInterval({ mean, sd, other, otherSd, correlation }) {
  const square = other ** 2 - (data.z * otherSd) ** 2;
  const cross = mean * other - data.z ** 2 * correlation * sd * otherSd;
  const constant = mean ** 2 - (data.z * sd) ** 2;
  const far = cross + Math.sqrt(Math.max(cross ** 2 - square * constant, 0));
  return [constant <= 0 ? 0 : constant / far, square <= 0 ? Infinity : far / square];
}

// The mean and standard deviation of a level's square root, on which scale errors are normal.
function onRootScale(level, sd) {
  const mean = Math.max(level, sd / Math.SQRT2);
  const square = Math.sqrt(Math.max(mean ** 2 - sd ** 2 / 2, 0));
  return [Math.sqrt(square), sd / Math.sqrt(2 * (mean + square) + 1e-300)];
}

function comparison(sides) {
  const [mean, sd] = onRootScale(sides.mean, sides.sd);
  const [other, otherSd] = onRootScale(sides.other, sides.otherSd);
  const { correlation } = sides;
  const [low, high] = foldInterval({ mean, sd, other, otherSd, correlation });
  const variance = (sd - otherSd) ** 2 + 2 * (1 - correlation) * sd * otherSd;
  const z = (mean - other) / Math.sqrt(Math.max(variance, (ROUNDING * (mean + other)) ** 2));
  return { z, foldLow: low ** 2, foldHigh: high ** 2 };
}

function addQValues(rows) {
  const tested = rows.filter(({ p }) => !Number.isNaN(p)).sort((one, other) => other.p - one.p);
  let least = 1;
  tested.forEach(
    (row, at) => (row.q = least = Math.min(least, (row.p * tested.length) / (tested.length - at))),
  );
}

// `sides(gene)` gives the two means, their standard deviations and the correlation of their errors.
function ranked(view, sides, isAsked, isLower) {
  const rows = data.ids.map((_, gene) => {
    const both = sides(gene);
    const [{ mean, sd, other }, { z, foldLow, foldHigh }] = [both, comparison(both)];
    const p = isAsked && isTestable(view, gene) ? normalTail(isLower ? -z : z) : NaN;
    const { low, high } = withInterval(mean, sd);
    return { gene, mean, low, high, other, fold: mean / other, foldLow, foldHigh, p, q: NaN };
  });
  addQValues(rows);
  return inOrder(rows, isLower);
}

// The discoveries first, then by the least fold that the data allow.
function inOrder(rows, isLower = false) {
  const rising = (one, other) =>
    Number.isNaN(one) - Number.isNaN(other) || (one > other) - (one < other);
  const [least, fold] = isLower
    ? [(row) => -1 / row.foldHigh, (row) => -1 / row.fold]
    : [(row) => -row.foldLow, (row) => -row.fold];
  return rows.sort(
    (a, b) =>
      isDiscovery(b) - isDiscovery(a) ||
      Number.isNaN(a.q) - Number.isNaN(b.q) ||
      rising(least(a), least(b)) ||
      rising(a.q, b.q) ||
      rising(fold(a), fold(b)),
  );
}

const isDiscovery = ({ q }) => q <= data.fdr;
const wasTested = (rows) => rows.some(({ q }) => !Number.isNaN(q));

function rankingTable(id, file, rows, otherLabel) {
  const order = new Map(rows.map((row, at) => [row, at + 1]));
  const tests = [
    ...intervalColumns(
      "Fold's 95% interval",
      ["fold_low", "fold_high"],
      (row) => row.foldLow,
      (row) => row.foldHigh,
    ),
    numberColumn("q-value", "q_value", (row) => row.q),
    textColumn("Discovery", "enriched", (row) => String(isDiscovery(row)), {
      show: (row) => (isDiscovery(row) ? "yes" : "no"),
    }),
  ];
  const columns = [
    numberColumn("Rank", "rank", (row) => order.get(row), { show: (row) => whole(order.get(row)) }),
    ...geneColumns(id, (row) => row.gene),
    numberColumn("Fold", "fold", (row) => row.fold),
    ...levelColumns(),
    numberColumn(otherLabel, "other_mean", (row) => row.other),
    ...(wasTested(rows) ? tests : []),
  ];
  return [
    table({ id, file, rows, columns, noun: "gene" }),
    wasTested(rows) &&
      html(
        "p",
        { class: "muted" },
        "Fold is the ratio of the two means. Discoveries come first, in order of the least " +
          `fold that the data allow. They have a q-value of at most ${data.fdr}, so that about ${shown(100 * data.fdr)}% of them or ` +
          "fewer should be false. Genes that were not detected, or whose fit did not converge, are not tested.",
      ),
  ];
}

function summaryOf(rows) {
  const found = rows.filter(isDiscovery);
  return {
    found: wasTested(rows) ? found.length : NaN,
    leaders: found.slice(0, 8).map(({ gene }) => gene),
  };
}

// A row for each of some rankings: its summary or else a `note`, and a `link` to the whole list.
function leadersTable(id, heading, summaries) {
  const [leaders, found] = [(row) => row.leaders ?? [], (row) => row.found ?? NaN];
  return table({
    id,
    file: "leading-genes",
    noun: "row",
    rows: summaries,
    columns: [
      textColumn(heading, "name", (row) => row.name, {
        show: (row) => (row.link ? link(row.link, row.name, `${id}-${row.name}`) : row.name),
      }),
      numberColumn("Cells", "cells", (row) => row.cells, { show: (row) => whole(row.cells) }),
      numberColumn("Discoveries", "enriched", found, {
        show: (row) => (Number.isNaN(found(row)) ? "–" : whole(found(row))),
      }),
      textColumn(
        "Leading genes",
        "leading_genes",
        (row) =>
          row.note ||
          leaders(row)
            .map((gene) => geneNames[gene])
            .join(" "),
        {
          wraps: true,
          show: (row) =>
            row.note || joined(leaders(row).map((gene) => geneLink(gene, `${id}-${row.name}`))),
        },
      ),
    ],
  });
}
