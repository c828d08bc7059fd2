// One condition's cells: their tree, the places that have names, and what the gates tell apart.
// With no tree, each cell is a node with no parent.
const MOST_KEYED_GROUPS = 5;

class Anatomy {
  constructor(design) {
    Object.assign(this, design);
    this.nodes = indices(this.names.length);
    this.terminals = this.nodes.filter((node) => this.isTerminal(node));
    this.places = design.places.map(([kind, name, nodes, set]) => ({ kind, name, nodes, set }));
    this.placeIndex = new Names(this.places.map(({ name }) => name));
    const sizes = this.groups.map(({ size }) => size);
    const shared = new Set(
      this.terminals.map((node) => this.groupOf(node)).filter((group) => sizes[group] > 1),
    );
    this.keyedGroups = [...shared]
      .sort((one, other) => sizes[other] - sizes[one])
      .slice(0, MOST_KEYED_GROUPS);
  }

  isTerminal(node) {
    return this.stop[node] === node + 1;
  }

  // The cells that are on the same side of every gate share a number. It is -1 outside all samples.
  groupOf(node) {
    return this.group[this.cell[node]] ?? -1;
  }

  isUnresolved(node) {
    return this.groups[this.groupOf(node)]?.size > 1;
  }

  // The first and last of the terminal cells below these nodes.
  span(...nodes) {
    const lasts = nodes.map((node) => this.x[this.stop[node] - 1]);
    return [
      Math.min(...nodes.map((node, at) => lasts[at] - this.leaves[node] + 1)),
      Math.max(...lasts),
    ];
  }

  fullName(node) {
    return this.terminalNames[node]
      ? `${this.names[node]} (${this.terminalNames[node]})`
      : this.names[node];
  }

  fate(node) {
    if (this.isTerminal(node)) return this.dies[node] ? "dies" : this.fates[node];
    const below = new Set(this.fates.slice(node, this.stop[node]).filter(Boolean));
    return `divides${below.size ? `, giving ${below.size > 3 ? `${below.size} tissues` : [...below].join(", ")}` : ""}`;
  }

  resolution(node) {
    if (this.cell[node] < 0) return "";
    if (this.groupOf(node) < 0) return "It is in no sample.";
    const { size, words } = this.groups[this.groupOf(node)];
    if (size === 1) return "The gates tell it apart from every other cell.";
    return `The gates cannot tell it apart from ${plural(size - 1, "other cell")} (its group, dotted: ${words}).`;
  }

  // A name may be a lineage's and a cell's: `kind` says which is meant, and else the first.
  placeNamed(typed, kind, changesFor) {
    const found = this.placeIndex.exact(typed).map((at) => this.places[at]);
    const place = found.find((each) => each.kind === kind) ?? found[0];
    if (place) return place;
    const links = this.suggestions(typed, changesFor).map(({ label, changes }) =>
      link(changes, label),
    );
    throw notInRun(`The ${this.isTree ? "lineage, tissue or cell" : "cell"} “${typed}”`, links);
  }

  suggestions(typed, changesFor) {
    const places = this.placeIndex.suggested(typed).map((at) => this.places[at]);
    const options = places.map((place) => ({
      label: placeLabel(place),
      changes: changesFor(place),
    }));
    const keys = options.map(({ changes }) => addressWith(changes));
    return options.filter((_, at) => keys.indexOf(keys[at]) === at);
  }
}

function placeLabel({ kind, name, nodes }) {
  return `${name} (${kind === "cell" && nodes.length > 1 ? plural(nodes.length, "cell") : kind})`;
}

const anatomies = new Map();
function anatomyOf({ condition }) {
  if (!anatomies.has(condition))
    anatomies.set(condition, new Anatomy(data.designs[data.conditions.indexOf(condition)]));
  return anatomies.get(condition);
}

// The estimate that the address names. The keys of the second panel end in 2.
function viewAt(suffix = "") {
  const chosen = (key, known) => {
    const name = state[key + suffix] ?? state[key] ?? known[0];
    if (known.includes(name)) return name;
    const links = known.map((each) =>
      link({ [key]: each, [`${key}2`]: "" }, each || "the only one"),
    );
    const reason = Object.hasOwn(data.leftOut, name)
      ? data.leftOut[name]
      : `This report has no ${key} “${name}”.`;
    throw new Missing(reason, " Choose ", joined(links, " or "), ".");
  };
  const [condition, method] = [
    chosen("condition", data.conditions),
    chosen("method", data.methods),
  ];
  return data.views.find((view) => view.condition === condition && view.method === method);
}
