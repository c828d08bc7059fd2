// Reads the values that packing.py put in the page.
const { floor: FLOOR, tileGenes: TILE_GENES, tileColumns: TILE_COLUMNS } = data.packing;
const MOST_KEPT = 96; // unpacked parts, of up to 1 MB each
const keptParts = new Map();

async function inflated(name) {
  const text = atob(byId(name).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  let end = 20;
  const planes = Array.from(
    new Uint32Array(buffer, 0, 5),
    (length) => new Uint8Array(buffer, (end += length) - length, length),
  );
  const unknown = planes.pop();
  const integers = new Int32Array(planes[0].length); // those past its end are 0
  planes.forEach((plane, byte) => {
    for (let at = 0; at < plane.length; at++) integers[at] |= plane[at] << (8 * byte);
  });
  for (let at = 0; at < integers.length; at++)
    integers[at] = (integers[at] >>> 1) ^ -(integers[at] & 1);
  return { integers, unknown };
}

function unpacked(name) {
  const part = keptParts.get(name) ?? inflated(name);
  keptParts.delete(name);
  keptParts.set(name, part);
  if (keptParts.size > MOST_KEPT) keptParts.delete(keptParts.keys().next().value);
  return part;
}

// The genes of a strip in the order of its tiles, and their levels.
async function genesOf(view, strip) {
  const genes = Math.min(TILE_GENES, data.ids.length - strip * TILE_GENES);
  const { integers } = await unpacked(`${view.key}-genes-${strip}`);
  return {
    level: new Float32Array(integers.buffer, 0, genes),
    order: indices(genes).map((at) => integers[genes + at] ?? 0),
  };
}

// Some columns of one tile, for its genes from `first` up to `last`.
async function tileValues(view, strip, block, columns, { level }, first, last, isUnitless) {
  const [tile, basis] = await Promise.all([
    unpacked(`${view.key}-${strip}-${block}`),
    view.rotated && unpacked(`${view.key}-basis-${block}`),
  ]);
  const width = Math.min(TILE_COLUMNS, view.centres.length - block * TILE_COLUMNS);
  const [genes, length, { integers }] = [level.length, last - first, tile];
  return columns.map((column) => {
    const row = column % TILE_COLUMNS;
    const values = new Float64Array(length);
    const [from, to] = basis ? [0, width] : [row, row + 1];
    for (let component = from; component < to && component * genes < integers.length; component++) {
      const scaleAt = component * (width + 1);
      const share = basis ? basis.integers[scaleAt + 1 + row] / basis.integers[scaleAt] : 1;
      const start = component * genes + first;
      for (let at = 0; at < length; at++) values[at] += share * integers[start + at];
    }
    const step = view.step / view.weights[column];
    for (let at = 0; at < length; at++) {
      const value = Math.exp(values[at] * step + view.centres[column]) - FLOOR;
      const isZero = value < 2 * FLOOR * Math.max(step, 1e-5); // as near as rounding can tell
      values[at] = tile.unknown[row * genes + first + at]
        ? NaN
        : isZero
          ? 0
          : value * (isUnitless ? 1 : level[first + at]);
    }
    return values;
  });
}

// One gene: `values(variable, position)`, which is NaN for what the page does not hold.
async function valuesOfGene(view, gene) {
  const strip = Math.floor(gene / TILE_GENES);
  const genes = await genesOf(view, strip);
  const at = genes.order.indexOf(gene % TILE_GENES);
  const all = indices(view.centres.length);
  const blocks = indices(Math.ceil(all.length / TILE_COLUMNS)).map((block) =>
    tileValues(
      view,
      strip,
      block,
      all.slice(block * TILE_COLUMNS, (block + 1) * TILE_COLUMNS),
      genes,
      at,
      at + 1,
    ),
  );
  const row = (await Promise.all(blocks)).flat();
  return (variable, position) => row[view.columns[variable]?.[position]]?.[0] ?? NaN;
}

// Every gene's value at one position of a variable.
async function valuesAt(view, variable, position) {
  const column = view.columns[variable]?.[position] ?? -1;
  const values = new Float64Array(data.ids.length).fill(NaN);
  if (column < 0) return values;
  await Promise.all(
    indices(Math.ceil(values.length / TILE_GENES)).map(async (strip) => {
      const [genes, block] = [await genesOf(view, strip), Math.floor(column / TILE_COLUMNS)];
      const [part] = await tileValues(
        view,
        strip,
        block,
        [column],
        genes,
        0,
        genes.order.length,
        view.unitless.includes(variable),
      );
      genes.order.forEach((gene, at) => (values[strip * TILE_GENES + gene] = part[at]));
    }),
  );
  return values;
}
