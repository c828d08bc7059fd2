// The zoomable lineage tree, with the terminal cells' intervals below it.
const NAMED_PITCH = 11; // pixels for each terminal cell, from which it is named
const LETTER = 6.5; // pixels
const MARGIN = { l: 70, r: 100, t: 24, b: 20 };
const SHADES = 40;
const HOVER_ROWS = 36;

// Thousands of bars or lines draw slowly, so all that look alike make one path.
const box = (x, width, from, to) => `M${x - width / 2},${from}H${x + width / 2}V${to}H${x - width / 2}Z`;
const shape = (parts, look) =>
  parts.length ? [{ type: "path", path: parts.join(""), layer: "below", line: { width: 0 }, ...look }] : [];

// The colour at a share of the scale.
function shade(share) {
  const place = share * (data.colours.length - 1);
  const channel = (colour, at) => parseInt(colour.substr(1 + 2 * at, 2), 16);
  const [below, above] = [Math.floor(place), Math.ceil(place)].map((at) => data.colours[at]);
  const mixed = (at) => channel(below, at) + (place % 1) * (channel(above, at) - channel(below, at));
  return `rgb(${[0, 1, 2].map(mixed).map(Math.round)})`;
}

function colourBar(top, quantity) {
  const marker = {
    color: [0], cmin: 0, cmax: top,
    colorscale: data.colours.map((colour, at) => [at / (data.colours.length - 1), colour]),
    colorbar: { title: { text: quantity }, thickness: 12, len: 0.55, y: 1, yanchor: "top", outlinewidth: 0 },
  };
  return { mode: "markers", x: [null], y: [null], marker, hoverinfo: "skip" };
}

class TreeChart {
  // With no tree there are only the intervals, one for each cell.
  constructor(element, tree) {
    Object.assign(this, { element, tree });
    this.nodes = count((tree?.names ?? data.cells).length);
    this.leaves = this.nodes.filter((node) => this.isLeaf(node));
    this.range = this.whole = [-1, this.leaves.length];
  }

  isLeaf(node) {
    return !this.tree || this.tree.stop[node] === node + 1;
  }

  show(values, byLineage) {
    let dividing = 0;
    this.byLineage = byLineage;
    this.levels = this.nodes.map((node) => {
      if (byLineage && !this.isLeaf(node)) {
        return level(values.lineage_mean[dividing], values.lineage_variance[dividing++]);
      }
      const cell = this.tree ? this.tree.cell[node] : node;
      return level(values.cell_mean[cell] ?? NaN, values.cell_variance[cell] ?? NaN);
    });
    return this.draw();
  }

  zoom(range) {
    this.range = [Math.max(range[0], this.whole[0]), Math.min(range[1], this.whole[1])];
    return this.draw();
  }

  // A terminal cell is shown with its sister.
  zoomTo(node) {
    const root = this.isLeaf(node) ? Math.max(this.tree.parent[node], 0) : node;
    const last = this.tree.x[this.tree.stop[root] - 1];
    return this.zoom([last - this.tree.leaves[root] + 0.4, last + 0.6]);
  }

  hover(node) {
    const { tree } = this;
    if (!tree) return `<b>${plain(data.cells[node])}</b><br>${described(this.levels[node])}`;
    const below = new Set(tree.tissues.slice(node, tree.stop[node]).filter(Boolean));
    const mixed = `${below.size} fates`;
    const tissues = below.size > 3 ? mixed : [...below].join(", ");
    const fate = this.isLeaf(node) ? tissues : `divides${tissues && `, giving ${tissues}`}`;
    const name = tree.terminalNames[node] && ` (${plain(tree.terminalNames[node])})`;
    const what = this.byLineage && !this.isLeaf(node) ? "lineage " : "";
    const lines = [`<b>${plain(tree.names[node])}</b>${name}`, fate && `fate: ${plain(fate)}`];
    return [...lines, what + described(this.levels[node])].filter(Boolean).join("<br>");
  }

  async draw() {
    const { tree, element } = this;
    const [from, to] = this.range;
    const pitch = (element.clientWidth - MARGIN.l - MARGIN.r) / (to - from);
    const places = count(this.leaves.length).filter((x) => x >= from && x <= to);
    const named = pitch >= NAMED_PITCH ? places : [];
    const nameOf = (node) => (tree ? tree.terminalNames[node] || tree.names[node] : data.cells[node]);
    const quantity = data.units || "Expression";
    const ends = places.flatMap((x) => Object.values(this.levels[this.leaves[x]]));
    const highest = largest(ends) || 1;
    const layout = {
      height: tree ? 600 : 340, margin: MARGIN, hoverdistance: 14, shapes: this.band(places),
      xaxis: {
        range: [from, to], anchor: "y2", showgrid: false, zeroline: false, automargin: true,
        tickvals: named, ticktext: named.map((x) => plain(nameOf(this.leaves[x]))), tickangle: -90,
        tickfont: { size: 10 },
      },
      yaxis2: {
        domain: [0, tree ? 0.2 : 1], fixedrange: true, range: [-0.03 * highest, 1.04 * highest],
        title: { text: tree ? "Terminal cells" : quantity },
      },
    };
    const traces = [this.means(places)];
    if (tree) {
      const seen = this.nodes.filter((node) => tree.right[node] >= from && tree.left[node] <= to);
      const [first, last] = [tree.top[0], largest(tree.bottom)];
      const top = largest(this.levels.map(({ mean }) => mean)) || 1;
      layout.shapes.push(...this.branches(seen, pitch, top));
      traces.push(this.targets(seen, (last - first) / HOVER_ROWS), this.labels(seen, pitch));
      traces.push(this.deaths(seen, pitch), colourBar(top, quantity));
      layout.yaxis = {
        domain: [0.23, 1], range: [last, first - 0.05 * (last - first)], fixedrange: true,
        showgrid: false, zeroline: false, ticks: "outside",
        title: { text: tree.timed ? "Time (min)" : "Divisions" },
      };
    }
    const isNew = !element.on;
    await chart(element, traces, layout, { doubleClick: "autosize" });
    if (isNew) this.listen();
  }

  listen() {
    this.element.on("plotly_relayout", (change) => {
      const { range } = this.element.layout.xaxis;
      this.zoom(change["xaxis.autorange"] ? this.whole : range);
    });
    this.element.on("plotly_click", ({ points }) => this.tree && this.zoomTo(points[0].customdata));
  }

  band(places) {
    const bars = places.flatMap((x) => {
      const { low, high } = this.levels[this.leaves[x]];
      return Number.isFinite(high) ? [box(x, places.length > 150 ? 1 : 0.7, low, high)] : [];
    });
    return shape(bars, { yref: "y2", fillcolor: BAND });
  }

  means(places) {
    const nodes = places.map((x) => this.leaves[x]);
    return {
      mode: "markers", yaxis: "y2", x: places, y: nodes.map((node) => this.levels[node].mean),
      marker: { color: BLUE, size: places.length > 150 ? 3 : 6 }, customdata: nodes,
      hovertext: nodes.map((node) => this.hover(node)), hoverinfo: "text",
    };
  }

  branches(nodes, pitch, top) {
    const { tree, levels } = this;
    const [divisions, unknown, byShade] = [[], [], count(SHADES + 1).map(() => [])];
    for (const node of nodes) {
      const [x, birth, end] = [tree.x[node], tree.top[node], tree.bottom[node]];
      if (!this.isLeaf(node)) divisions.push(`M${tree.left[node]},${end}H${tree.right[node]}`);
      if (Number.isNaN(levels[node].mean)) {
        unknown.push(`M${x},${birth}V${end}`);
        continue;
      }
      const thick = Math.min(0.85 * pitch * Math.sqrt(tree.leaves[node]), Math.max(4, Math.min(2 * pitch, 10)));
      const pixels = levels[node].low === 0 ? Math.max(thick / 3, 0.8) : thick;
      byShade[Math.round((SHADES * levels[node].mean) / top)].push(box(x, pixels / pitch, birth, end));
    }
    return [
      ...shape(divisions, { line: { color: "#9a9fa6", width: 1 } }),
      ...shape(unknown, { line: { color: "#777", width: 1, dash: "dot" } }),
      ...byShade.flatMap((boxes, at) => shape(boxes, { fillcolor: shade(at / SHADES), fillrule: "nonzero" })),
    ];
  }

  // Undrawn points along the branches, to hover over and click. They lie in shared rows, so that
  // the nearest point is on the nearest branch.
  targets(nodes, step) {
    const { tree } = this;
    const points = nodes.flatMap((node) => {
      const [birth, end, text] = [tree.top[node], tree.bottom[node], this.hover(node)];
      const first = Math.ceil(birth / step);
      const rows = count(Math.ceil(end / step) - first).map((row) => (first + row) * step);
      return (rows.length ? rows : [(birth + end) / 2]).map((y) => ({ node, y, text }));
    });
    return {
      mode: "none", hoveron: "points", hoverinfo: "text",
      x: points.map(({ node }) => tree.x[node]), y: points.map(({ y }) => y),
      customdata: points.map(({ node }) => node), hovertext: points.map(({ text }) => text),
    };
  }

  deaths(nodes, pitch) {
    const dead = nodes.filter((node) => this.tree.dies[node]);
    return {
      mode: "markers", hoverinfo: "skip",
      x: dead.map((node) => this.tree.x[node]), y: dead.map((node) => this.tree.bottom[node]),
      marker: { symbol: "x-thin", size: pitch > 6 ? 7 : 3, line: { color: INK, width: 1 } },
    };
  }

  labels(nodes, pitch) {
    const { tree } = this;
    const offset = (node) => (tree.x[node] - tree.x[Math.max(tree.parent[node], 0)]) * pitch;
    const hasRoom = (node) => {
      const text = LETTER * tree.names[node].length;
      return Math.abs(offset(node)) > text / 2 + 6 && tree.leaves[node] * pitch > text + 10;
    };
    const named = nodes.filter((node) => !this.isLeaf(node) && (tree.landmark[node] || hasRoom(node)));
    const side = (node) => (hasRoom(node) ? 0 : Math.sign(offset(node)));
    return {
      mode: "text", hoverinfo: "skip", cliponaxis: false,
      x: named.map((node) => tree.x[node]), y: named.map((node) => tree.top[node]),
      text: named.map((node) => plain(tree.names[node])),
      textposition: named.map((node) => `top ${["left", "center", "right"][side(node) + 1]}`),
      textfont: { size: 11, shadow: "auto", weight: named.map((node) => (tree.landmark[node] ? 700 : 400)) },
    };
  }
}
