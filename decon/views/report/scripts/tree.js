// Draws a gene on the lineage tree, over a band of the terminal cells' intervals.
const NAMED_PITCH = 10; // pixels for each terminal cell, from which it is named
const LOG_DECADES = 3;
const GROUP_COLOURS = ["#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#8a7a00"];
const [OTHER_GROUPS, MARK] = ["#b9c0c8", "#00a0e0"];

class TreeDrawing extends TreeGeometry {
  // `levels` has each node's mean and interval, and `scale` the tops of the colours and the band.
  constructor({ anatomy, levels, scale, range, marked, label }, room) {
    super(anatomy, range, room);
    Object.assign(this, { levels, scale });
    const { width } = this;
    const names = this.terminalNames();
    const key = legend(this.keyEntries(), width, names.bottom);
    this.highlights = svg("g", { fill: "none", "pointer-events": "none" });
    const tree = anatomy.isTree && [
      this.colourKey(),
      this.timeAxis(),
      this.divisions(),
      this.branches(),
      this.labels(),
    ];
    this.picture = picture(
      width,
      key.bottom,
      label,
      tree,
      this.groupStrip(),
      this.band(),
      names.parts,
      key.parts,
      this.marks(marked),
      this.highlights,
    );
  }

  share(value) {
    const share = value / this.scale.colour;
    return this.scale.isLog ? 1 + Math.log10(share) / LOG_DECADES : share;
  }

  colourKey() {
    const { colour: top, isLog } = this.scale;
    const [length, steps] = [Math.min(this.width - this.left - 20, 260), 52];
    const decades = indices(LOG_DECADES).map((at) => 10 ** (Math.floor(Math.log10(top)) - at));
    return svg(
      "g",
      { class: "key", transform: `translate(${this.left},0)` },
      text(
        0,
        10,
        `${QUANTITY}, from ${isLog ? shown(top / 10 ** LOG_DECADES) : 0} to ${shown(top)}`,
      ),
      indices(steps).map((at) =>
        box((at * length) / steps, 15, length / steps + 0.5, 9, shade(at / (steps - 1))),
      ),
      (isLog ? decades : ticks(0, top, 5)).map((tick) => {
        const x = length * this.share(tick);
        return [line(x, 24, x, 27, INK), text(x, 37, tickLabel(tick), MIDDLE)];
      }),
    );
  }

  timeAxis() {
    const [top, bottom] = this.treeRows;
    const isWhole = (tick) => this.anatomy.timed || Number.isInteger(tick);
    return [
      upright(10, (top + bottom) / 2, this.anatomy.timed ? "Time (min)" : "Divisions"),
      ticks(...this.times, 6)
        .filter(isWhole)
        .map((tick) => text(this.left - 8, this.down(tick) + 4, shown(tick), END)),
    ];
  }

  divisions() {
    const { anatomy } = this;
    const [first, last] = this.range;
    const crossing = anatomy.nodes.filter(
      (node) =>
        !anatomy.isTerminal(node) &&
        anatomy.right[node] >= first &&
        anatomy.left[node] <= last &&
        anatomy.bottom[node] >= this.times[0],
    );
    const paths = crossing.map((node) => {
      const [from, to] = [anatomy.left[node], anatomy.right[node]].map((x) =>
        rounded(this.across(x)),
      );
      return `M${from},${rounded(this.down(anatomy.bottom[node]))}H${to}`;
    });
    return svg("path", { d: paths.join(""), stroke: "#9a9fa6", fill: "none" });
  }

  branches() {
    const { anatomy, levels, pitch } = this;
    return this.nodes.map((node) => {
      const [[x, top, bottom], { mean, low }] = [this.extent(node), levels[node]];
      const thick = this.thickness(node);
      const width = low > 0 ? thick : Math.min(Math.max(thick / 3, 0.9), thick);
      const look = Number.isNaN(mean)
        ? { "stroke-dasharray": "1 3" }
        : { "stroke-width": rounded(width) };
      const arm = clamp(pitch / 2, 0.8, 3);
      return [
        line(x, top, x, bottom, Number.isNaN(mean) ? GREY : shade(this.share(mean)), {
          "data-cell": anatomy.names[node],
          ...look,
        }),
        Boolean(anatomy.dies[node]) &&
          [-arm, arm].map((side) =>
            line(x - side, bottom - arm, x + side, bottom + arm, INK, { "stroke-width": 0.7 }),
          ),
      ];
    });
  }

  // Founders first, then the largest lineages. A name that would touch an earlier one is left out.
  labels() {
    const { anatomy } = this;
    const wanted = this.nodes.filter(
      (node) =>
        !anatomy.isTerminal(node) &&
        (anatomy.landmark[node] ||
          anatomy.leaves[node] * this.pitch > 8 * anatomy.names[node].length + 14),
    );
    wanted.sort(
      (one, other) =>
        anatomy.landmark[other] - anatomy.landmark[one] ||
        anatomy.leaves[other] - anatomy.leaves[one],
    );
    const taken = [];
    return wanted.map((node) => {
      const weight = anatomy.landmark[node] ? "bold" : "normal";
      const half = textWidth(anatomy.names[node], 11, weight) / 2;
      const [x, top] = this.extent(node);
      const outward = Math.sign(anatomy.x[node] - anatomy.x[anatomy.parent[node]]) || 1;
      const aside = half + this.thickness(node) / 2 + 2;
      const spots = [
        [0, -3],
        [outward * half, -3],
        [outward * aside, 11],
        [-outward * aside, 11],
      ].map(([right, down]) => [
        clamp(x + right, this.left + half - 4, this.width - half),
        top + down,
      ]);
      const isFree = ([a, b]) =>
        taken.every(([c, d, reach]) => Math.abs(a - c) > half + reach + 2 || Math.abs(b - d) > 12);
      const spot = spots.slice(0, anatomy.landmark[node] ? 4 : 1).find(isFree);
      if (!spot) return null;
      taken.push([...spot, half]);
      const halo = { stroke: "white", "stroke-width": 2.5, "paint-order": "stroke" };
      return text(...spot, anatomy.names[node], {
        class: "lineage",
        ...MIDDLE,
        "font-weight": weight,
        ...halo,
      });
    });
  }

  groupColour(group) {
    return GROUP_COLOURS[this.anatomy.keyedGroups.indexOf(group)] ?? OTHER_GROUPS;
  }

  // A bar under each run of neighbours that the gates cannot tell apart.
  groupStrip() {
    const { anatomy, pitch } = this;
    const runs = [];
    for (const node of this.terminals.filter((each) => anatomy.isUnresolved(each))) {
      const [group, x, last] = [anatomy.groupOf(node), anatomy.x[node], runs.at(-1)];
      if (last?.group === group && last.to === x - 1) last.to = x;
      else runs.push({ group, from: x, to: x });
    }
    const gap = Math.min(pitch / 4, 3);
    return svg(
      "g",
      { class: "groups" },
      runs.length > 0 && text(this.left - 6, this.stripTop + 8, "Group", END),
      runs.map(({ group, from, to }) =>
        box(
          this.across(from - 0.5) + gap / 2,
          this.stripTop,
          (to - from + 1) * pitch - gap,
          8,
          this.groupColour(group),
        ),
      ),
    );
  }

  band() {
    const [top, bottom] = this.bandRows;
    const y = (value) => rounded(bottom - ((bottom - top) * value) / this.scale.band);
    const cap = rounded(clamp(this.pitch / 4, 0.4, 4));
    const known = this.terminals.filter((node) => !Number.isNaN(this.levels[node].mean));
    const places = known.map((node) => [
      rounded(this.across(this.anatomy.x[node])),
      this.levels[node],
    ]);
    const intervals = places.filter(([, { high }]) => Number.isFinite(high));
    const stems = intervals.map(([x, { low, high }]) => `M${x},${y(low)}V${y(high)}`);
    const caps = intervals.flatMap(([x, { low, high }]) =>
      [low, high].map((end) => `M${x - cap},${y(end)}h${2 * cap}`),
    );
    return svg(
      "g",
      { class: "band" },
      upright(10, (top + bottom) / 2, data.units || "Expression"),
      ticks(0, this.scale.band, 4).map((tick) => [
        line(this.left, y(tick), this.right, y(tick), FAINT),
        text(this.left - 4, y(tick) + 4, tickLabel(tick), END),
      ]),
      svg("path", {
        d: stems.join(""),
        stroke: GREY,
        "stroke-width": rounded(clamp(this.pitch / 10, 0.05, 1)),
      }),
      svg("path", { d: caps.join(""), stroke: GREY }),
      places.map(([x, { mean }]) => dot(x, y(mean), rounded(clamp(this.pitch / 3, 1, 3)), SOLID)),
    );
  }

  terminalNames() {
    const { anatomy } = this;
    const top = this.bandRows[1] + 6;
    if (this.pitch < NAMED_PITCH) {
      const words = `${plural(this.terminals.length, anatomy.isTree ? "terminal cell" : "cell")}: zoom in for names`;
      return {
        parts: text((this.left + this.right) / 2, top + 10, words, MIDDLE),
        bottom: top + 18,
      };
    }
    const names = this.terminals.map((node) =>
      shortened(anatomy.terminalNames[node] || anatomy.names[node], 150),
    );
    return {
      parts: names.map((name, at) =>
        upright(this.across(this.range[0] + at) + 4, top, name, "end"),
      ),
      bottom: top + largest(names.map((name) => textWidth(name))) + 6,
    };
  }

  keyEntries() {
    const { anatomy } = this;
    const stroke = (label, look) => ({
      label,
      draw: (x, y) => line(x, y - 6, x, y + 6, INK, look),
    });
    const swatch = (label, colour) => ({ label, draw: (x, y) => box(x - 7, y - 4, 14, 8, colour) });
    const has = (test) => this.nodes.some((node) => test(this.levels[node], node));
    const hasIntervals = has(({ high }) => Number.isFinite(high));
    const groups = new Set(
      this.terminals
        .filter((node) => anatomy.isUnresolved(node))
        .map((node) => anatomy.groupOf(node)),
    );
    const keyed = anatomy.keyedGroups.filter((group) => groups.has(group));
    return present([
      anatomy.isTree && [
        hasIntervals && [
          stroke("95% interval excludes 0", { "stroke-width": 5 }),
          stroke("includes 0"),
        ],
        has(({ mean }) => Number.isNaN(mean)) &&
          stroke("no estimate", { "stroke-dasharray": "1 3" }),
        has((_, node) => anatomy.dies[node]) && {
          label: "cell death",
          draw: (x, y) => text(x, y + 4, "×", MIDDLE),
        },
      ],
      {
        label: hasIntervals ? "mean and 95% interval" : "mean (no intervals)",
        draw: (x, y) => [
          hasIntervals && svg("path", { d: `M${x - 3},${y - 6}h6m-3,0v12m-3,0h6`, stroke: GREY }),
          dot(x, y, 2.5, SOLID),
        ],
      },
      keyed.map((group) =>
        swatch(
          `${plural(anatomy.groups[group].size, "cell")} not told apart`,
          this.groupColour(group),
        ),
      ),
      groups.size > keyed.length &&
        swatch("small groups not told apart (a bar each)", OTHER_GROUPS),
    ]);
  }

  outline(node, stroke, more) {
    const [x, top, bottom] = this.extent(node);
    const half = this.thickness(node) / 2 + 2.5;
    return box(x - half, top - 2, 2 * half, bottom - top + 4, "none", { stroke, rx: 3, ...more });
  }

  // Outlines would hide the colours of crowded branches, so those get an arrowhead at their foot.
  marks(nodes) {
    const inView = new Set(this.nodes);
    return nodes
      .filter((node) => inView.has(node))
      .map((node) => {
        const [[x, , foot], name] = [
          this.extent(node),
          { "data-marked": this.anatomy.names[node] },
        ];
        if (this.pitch > 7 || nodes.length === 1)
          return this.outline(node, MARK, { "stroke-width": 1.8, ...name });
        return svg("path", {
          d: `M${rounded(x)},${rounded(foot - 2)}l3,7h-6z`,
          fill: MARK,
          ...name,
        });
      });
  }

  // Outlines a node, and puts a dot on every other cell of its group.
  highlight(node) {
    if (!this.nodes.includes(node)) return fill(this.highlights);
    const { anatomy } = this;
    const peers = anatomy.isUnresolved(node)
      ? this.nodes.filter((other) => anatomy.groupOf(other) === anatomy.groupOf(node))
      : [];
    return fill(
      this.highlights,
      this.outline(node, INK),
      peers.map((other) => {
        const [x, top, bottom] = this.extent(other);
        return dot(
          x,
          anatomy.isTree ? (top + bottom) / 2 : this.stripTop + 4,
          clamp(this.pitch / 2, 1.2, 3),
          { fill: INK },
        );
      }),
    );
  }
}
