// Where each cell lies in a drawing of the tree, in pixels.
const NARROWEST = 240;

class TreeGeometry {
  // `range` is the first and last terminal cell in view.
  constructor(anatomy, range, room) {
    const width = Math.max(room, NARROWEST);
    Object.assign(this, { anatomy, range, width });
    const [first, last] = range;
    [this.left, this.right] = [50, width - 6];
    this.pitch = (this.right - this.left) / (last - first + 1);
    this.terminals = anatomy.terminals.slice(first, last + 1);
    this.nodes = anatomy.nodes.filter(
      (node) => anatomy.x[node] >= first && anatomy.x[node] <= last && this.isShown(node),
    );
    const earliest = Math.min(...this.nodes.map((node) => anatomy.top[node]));
    this.times = [earliest, largest(this.nodes.map((node) => anatomy.bottom[node]))];
    this.treeRows = anatomy.isTree ? [58, width < 600 ? 330 : 420] : [0, 0];
    this.stripTop = this.treeRows[1] + 6;
    this.bandRows = [this.stripTop + 20, this.stripTop + (anatomy.isTree ? 120 : 260)];
  }

  // An ancestor of the cells in view is left out if they are all on one side of its division.
  isShown(node) {
    const { anatomy } = this;
    const [from, to] = this.range;
    const holdsAll = (other) => anatomy.span(other)[0] <= from && anatomy.span(other)[1] >= to;
    return anatomy.isTerminal(node) || !(holdsAll(node + 1) || holdsAll(anatomy.stop[node + 1]));
  }

  across(x) {
    return clamp(this.left + (x - this.range[0] + 0.5) * this.pitch, this.left, this.right);
  }

  down(time) {
    const [[top, bottom], [first, last]] = [this.treeRows, this.times];
    return top + (bottom - top) * clamp((time - first) / (last - first || 1), 0, 1);
  }

  // The line of a node's branch, or with no tree its column of the band.
  extent(node) {
    const { anatomy } = this;
    const rows = anatomy.isTree
      ? [this.down(anatomy.top[node]), this.down(anatomy.bottom[node])]
      : this.bandRows;
    return [this.across(anatomy.x[node]), ...rows];
  }

  thickness(node) {
    const { pitch } = this;
    return Math.max(
      Math.min(0.85 * pitch * Math.sqrt(this.anatomy.leaves[node]), clamp(2 * pitch, 4, 10)),
      0.7,
    );
  }

  // The node nearest to a point, if any is near.
  nodeAt(x, y) {
    if (x < this.left || y > this.bandRows[1] || y < this.treeRows[0] - 14) return undefined;
    if (y > this.treeRows[1]) return this.terminalAt(x);
    let [nearest, distance] = [undefined, 24];
    for (const node of this.nodes) {
      const [at, top, bottom] = this.extent(node);
      const gap = Math.hypot(at - x, clamp(y, top, bottom) - y);
      if (gap < distance) [nearest, distance] = [node, gap];
    }
    return nearest;
  }

  terminalAt(x) {
    return this.terminals[
      clamp(Math.floor((x - this.left) / this.pitch), 0, this.terminals.length - 1)
    ];
  }
}
