// The zoomable lineage tree, with the terminal cells' intervals below it.
const NAMED_PITCH = 11; // pixels for each terminal cell, from which it is named
const LETTER = 6.5; // pixels
const MARGIN = { l: 70, r: 100, t: 24, b: 20 };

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
    const layout = {
      height: tree ? 600 : 340, margin: MARGIN, barmode: "overlay", hoverdistance: 3,
      xaxis: {
        range: [from, to], anchor: "y2", showgrid: false, zeroline: false, automargin: true,
        tickvals: named, ticktext: named.map((x) => plain(nameOf(this.leaves[x]))), tickangle: -90,
        tickfont: { size: 10 },
      },
      yaxis2: {
        domain: [0, tree ? 0.2 : 1], fixedrange: true, rangemode: "tozero",
        title: { text: tree ? "Terminal cells" : quantity },
      },
    };
    const traces = this.intervals(places);
    if (tree) {
      const seen = this.nodes.filter((node) => tree.right[node] >= from && tree.left[node] <= to);
      const [first, last] = [tree.top[0], largest(tree.bottom)];
      traces.push(...this.branches(seen, pitch, quantity), this.labels(seen, pitch));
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

  intervals(places) {
    const nodes = places.map((x) => this.leaves[x]);
    const levels = nodes.map((node) => this.levels[node]);
    const shared = { x: places, yaxis: "y2" };
    return [
      {
        ...shared, type: "bar", width: 0.8, marker: { color: BAND }, hoverinfo: "skip",
        base: levels.map(({ low }) => low || 0), y: levels.map(({ low, high }) => high - low || 0),
      },
      {
        ...shared, mode: "markers", y: levels.map(({ mean }) => mean), customdata: nodes,
        marker: { color: BLUE, size: places.length > 150 ? 3 : 6 },
        hovertext: nodes.map((node) => this.hover(node)), hoverinfo: "text",
      },
    ];
  }

  branches(nodes, pitch, quantity) {
    const { tree, levels } = this;
    const bars = (some) => ({
      type: "bar", hoverinfo: "skip", textposition: "none", insidetextfont: { color: INK },
      x: some.map((node) => tree.x[node]),
      base: some.map((node) => tree.top[node]),
      y: some.map((node) => tree.bottom[node] - tree.top[node]),
    });
    const lines = (some, ends, line) => ({
      mode: "lines", hoverinfo: "skip", line,
      x: some.flatMap((node) => [tree[ends[0]][node], tree[ends[1]][node], null]),
      y: some.flatMap((node) => [tree[ends[2]][node], tree.bottom[node], null]),
    });
    const pixels = (node) => {
      const thick = Math.min(0.85 * pitch * Math.sqrt(tree.leaves[node]), Math.max(4, Math.min(2 * pitch, 10)));
      return levels[node].low === 0 ? Math.max(thick / 3, 1) : thick;
    };
    const known = nodes.filter((node) => !Number.isNaN(levels[node].mean));
    const unknown = nodes.filter((node) => Number.isNaN(levels[node].mean));
    const dead = nodes.filter((node) => tree.dies[node]);
    const marker = {
      color: known.map((node) => levels[node].mean), line: { width: 0 },
      cmin: 0, cmax: largest(levels.map(({ mean }) => mean)) || 1,
      colorscale: data.colours.map((colour, at) => [at / (data.colours.length - 1), colour]),
      colorbar: { title: { text: quantity }, thickness: 12, len: 0.55, y: 1, yanchor: "top", outlinewidth: 0 },
    };
    return [
      lines(nodes, ["left", "right", "bottom"], { color: "#9a9fa6", width: 1 }),
      lines(unknown, ["x", "x", "top"], { color: "#777", width: 1, dash: "dot" }),
      { ...bars(known), width: known.map((node) => pixels(node) / pitch), marker },
      {
        mode: "markers", hoverinfo: "skip",
        x: dead.map((node) => tree.x[node]), y: dead.map((node) => tree.bottom[node]),
        marker: { symbol: "x-thin", size: pitch > 6 ? 7 : 3, line: { color: INK, width: 1 } },
      },
      {
        // Unseen, and wider than the branches, so that they are easy to point at.
        ...bars(nodes), width: nodes.map((node) => Math.max(1, tree.leaves[node] / 2)),
        marker: { color: "rgba(0,0,0,0)" }, customdata: nodes,
        hovertext: nodes.map((node) => this.hover(node)), hoverinfo: "text",
      },
    ];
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
