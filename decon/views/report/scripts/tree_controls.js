// Zooming and choosing cells, by name, pointer and keyboard.
const FEWEST_IN_VIEW = 8; // terminal cells, so that a cell is seen among its relatives
const DRAG_PIXELS = 8;
const WHOLE_TREE = { zoom: "", to: "" };

// `zoom` in the address is a lineage, or with `to` the first of a stretch of them.
function rangeInView(anatomy) {
  const ends = [state.zoom, state.to].filter(Boolean).map((name) => anatomy.names.indexOf(name));
  if (ends.includes(-1)) {
    throw new Missing(
      "This address zooms to a cell that is not in this run. ",
      link(WHOLE_TREE, "Show all cells"),
      ".",
    );
  }
  return ends.length ? anatomy.span(...ends) : [0, anatomy.terminals.length - 1];
}

function zoomAcross(anatomy, first, last) {
  const [from, to] = [first, last].map((x) =>
    clamp(Math.round(x), 0, anatomy.terminals.length - 1),
  );
  if (to - from + 1 === anatomy.terminals.length) return WHOLE_TREE;
  return { zoom: anatomy.names[anatomy.terminals[from]], to: anatomy.names[anatomy.terminals[to]] };
}

// The smallest lineage that holds all of these nodes.
function zoomAround(anatomy, nodes, fewest = FEWEST_IN_VIEW) {
  const [first, last] = anatomy.span(...nodes);
  if (!anatomy.isTree) return zoomAcross(anatomy, first - fewest, last + fewest);
  let root = nodes[0];
  const isEnough = (node) =>
    anatomy.leaves[node] >= fewest &&
    anatomy.span(node)[0] <= first &&
    anatomy.span(node)[1] >= last;
  while (root > 0 && !isEnough(root)) root = anatomy.parent[root];
  return { zoom: root > 0 && anatomy.names[root], to: "" };
}

function zoomOut(anatomy) {
  const [first, last] = rangeInView(anatomy);
  const inView = last - first + 1;
  if (anatomy.isTree)
    return zoomAround(anatomy, [anatomy.terminals[first], anatomy.terminals[last]], inView + 1);
  return zoomAcross(anatomy, first - inView, last + inView);
}

const showing = (anatomy, { name, nodes }) => ({ cell: name, ...zoomAround(anatomy, nodes) });

// Up is the mother and down the first daughter. Left and right are the neighbours at that time.
function neighbour(anatomy, node, key) {
  if (key === "ArrowUp") return anatomy.parent[node] < 0 ? node : anatomy.parent[node];
  if (key === "ArrowDown") return anatomy.isTerminal(node) ? node : node + 1;
  const time = (anatomy.top[node] + anatomy.bottom[node]) / 2;
  const isAlive = (other) => anatomy.top[other] <= time && time < anatomy.bottom[other];
  const row = anatomy.isTerminal(node)
    ? anatomy.terminals
    : anatomy.nodes.filter((other) => other === node || isAlive(other));
  return row[row.indexOf(node) + (key === "ArrowLeft" ? -1 : 1)] ?? node;
}

function keyboardChanges(drawing, current, key) {
  const { anatomy } = drawing;
  if (key === "Escape") return WHOLE_TREE;
  if (key === "-") return zoomOut(anatomy);
  if (current !== undefined && ["Enter", "+"].includes(key))
    return zoomAround(anatomy, [current], 2);
  if (!key.startsWith("Arrow")) return null;
  const node = current === undefined ? drawing.nodes[0] : neighbour(anatomy, current, key);
  return {
    cell: anatomy.names[node],
    ...(drawing.nodes.includes(node) ? {} : zoomAround(anatomy, [node])),
  };
}

// `frame` outlives its drawings, and so keeps the focus. A finger only taps: swipes scroll the page.
function connectTree(frame, drawing, current, describe) {
  const { anatomy } = drawing;
  const hint = html("div", { class: "hint", hidden: "" });
  const point = (event) => {
    const { left, top } = drawing.picture.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  let [dragFrom, pointed] = [];
  const isDrag = (x) => Math.abs(x - dragFrom) > DRAG_PIXELS;
  const pointAt = (node) => {
    drawing.highlight(node ?? current);
    say(hint, node !== undefined && describe(node).map((words) => html("div", {}, words)));
    pointed = node;
  };
  fill(frame, drawing.picture, hint);
  drawing.highlight(current);
  frame.onpointerdown = (event) => {
    dragFrom = event.pointerType === "mouse" && event.button === 0 ? point(event)[0] : undefined;
    if (dragFrom !== undefined) frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (event.pointerType !== "mouse") return;
    const [x, y] = point(event);
    if (event.buttons && isDrag(x)) {
      hint.hidden = true;
      const [top, bottom] = [drawing.treeRows[0], drawing.bandRows[1]];
      return fill(
        drawing.highlights,
        box(Math.min(x, dragFrom), top, Math.abs(x - dragFrom), bottom - top, MARK, {
          opacity: 0.2,
        }),
      );
    }
    const node = drawing.nodeAt(x, y);
    if (node !== pointed) pointAt(node);
    hint.style.translate = `${clamp(x + 14, 0, drawing.width - hint.offsetWidth)}px ${y + 18}px`;
  };
  frame.onpointerleave = () => pointAt(undefined);
  frame.onpointerup = (event) => {
    const [x] = point(event);
    const ends = () =>
      [Math.min(x, dragFrom), Math.max(x, dragFrom)].map(
        (end) => anatomy.x[drawing.terminalAt(end)],
      );
    frame.wasDragged = isDrag(x); // the click that follows may reach the next drawing
    if (frame.wasDragged) go(zoomAcross(anatomy, ...ends()));
  };
  frame.onclick = (event) => {
    const node = drawing.nodeAt(...point(event));
    if (frame.wasDragged || event.detail > 1 || node === undefined) return;
    const isClose = anatomy.isTerminal(node) && drawing.pitch >= NAMED_PITCH;
    go({ cell: anatomy.names[node], ...(isClose ? {} : zoomAround(anatomy, [node])) });
  };
  frame.ondblclick = () => go(WHOLE_TREE);
  frame.onkeydown = (event) => {
    const changes =
      !(event.altKey || event.ctrlKey || event.metaKey) &&
      keyboardChanges(drawing, current, event.key);
    if (!changes) return;
    event.preventDefault();
    if (!event.key.startsWith("Arrow")) return go(changes);
    note(changes); // Back need not retrace every step
    follow(false);
  };
}
