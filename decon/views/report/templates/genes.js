// Finding a gene, and fetching its values.
const MOST_MATCHES = 10;
const geneNames = data.names ?? data.ids;
const spellings = [geneNames, data.ids].map((names) => names.map((name) => name.toLowerCase()));
const decon = { receive: (key, text) => (data.shards[key] = text) };

function loadScript(key) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { onload: resolve });
    script.src = `${data.shardFolder}${key}.js`;
    script.onerror = () =>
      reject(new Error(`${decodeURIComponent(data.shardFolder.split("/")[0])} is missing or ` +
        "incomplete. Keep that folder beside this page."));
    document.head.append(script);
  });
}

// One gene's values by variable. This undoes `encoded` in shards.py.
async function valuesOf(view, gene) {
  const key = `${view.key}/${Math.floor(gene / view.shardGenes)}`;
  if (!(key in data.shards)) await loadScript(key);
  const packed = Uint8Array.from(atob(data.shards[key]), (byte) => byte.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let [at, code] = [(gene % view.shardGenes) * view.width, 0];
  const next = () => {
    code = (code + bytes[at] + 256 * bytes[bytes.length / 2 + at++]) & 0xffff;
    return code === 0xffff ? NaN : code && 2 ** ((code - 0x8000) / 128);
  };
  return Object.fromEntries(view.columns.map(([name, length]) => [name, count(length).map(next)]));
}

// Whether one slip of the keyboard, or none, turns one word into the other.
function isNear(one, other) {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const [a, b] = [one.slice(same), other.slice(same)];
  const swapped = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return swapped || a.slice(1) === b.slice(1) || a.slice(1) === b || a === b.slice(1);
}

function matchesOf(typed) {
  const query = typed.toLowerCase();
  const where = (test) => spellings.flatMap((names) => count(names.length).filter((i) => test(names[i])));
  const byName = (one, other) =>
    geneNames[one].length - geneNames[other].length || (geneNames[one] < geneNames[other] ? -1 : 1);
  const found = new Set([
    ...[data.ids.indexOf(typed), geneNames.indexOf(typed)].filter((gene) => gene >= 0),
    ...where((name) => name === query),
    ...where((name) => name.startsWith(query)).sort(byName),
    ...where((name) => name.includes(query)),
  ]);
  const genes = found.size ? found : new Set(where((name) => isNear(name, query)));
  return { genes: [...genes].slice(0, MOST_MATCHES), isGuess: !found.size };
}

function startSearch(choose) {
  const [input, list] = [byId("search"), byId("matches")];
  let [genes, active] = [[], 0];
  const item = (text, properties) =>
    Object.assign(document.createElement("li"), { textContent: text }, properties);
  const pick = (gene) => {
    [list.hidden, input.value] = [true, geneNames[gene]];
    choose(gene);
  };
  const highlight = () =>
    list.querySelectorAll("[role=option]").forEach((each, at) => (each.ariaSelected = at === active));
  input.oninput = input.onfocus = () => {
    const typed = input.value.trim();
    const found = typed ? matchesOf(typed) : { genes: [] };
    [genes, active, list.hidden] = [found.genes, 0, !typed];
    const note = genes.length ? "No such gene. Did you mean:" : "No such gene.";
    list.replaceChildren(
      ...(found.isGuess ? [item(note, { className: "muted" })] : []),
      ...genes.map((gene) => {
        const id = data.ids[gene] === geneNames[gene] ? "" : ` (${data.ids[gene]})`;
        return item(geneNames[gene] + id, { role: "option", onmousedown: () => pick(gene) });
      }),
    );
    highlight();
  };
  input.onblur = () => (list.hidden = true);
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && genes.length) active = (active + step + genes.length) % genes.length;
    if (step) event.preventDefault();
    if (event.key === "Enter" && genes.length) pick(genes[active]);
    highlight();
  };
}

// Shows the gene that the address names, so that links and the back button work.
function startGenes(currentView, draw) {
  let [gene, turn] = [data.firstGene, 0];
  const show = async () => {
    const [view, mine] = [currentView(), ++turn];
    try {
      const values = await valuesOf(view, gene);
      if (mine !== turn) return; // a later choice overtook this one
      const status = Number(view.status[gene]);
      const id = data.ids[gene] !== geneNames[gene] && data.ids[gene];
      const notes = [id, view.label, status && data.statuses[status]];
      byId("gene-name").textContent = geneNames[gene];
      byId("gene-note").textContent = notes.filter(Boolean).join(" · ");
      byId("problem").hidden = true;
      await draw(values, view);
    } catch (error) {
      Object.assign(byId("problem"), { hidden: false, textContent: error.message });
    }
  };
  const follow = () => {
    const named = new URLSearchParams(location.hash.slice(1)).get("gene");
    if (named === null) return false;
    gene = matchesOf(named).genes[0] ?? gene;
    byId("explore").scrollIntoView();
    return show();
  };
  window.onhashchange = follow;
  startSearch((chosen) => (location.hash = `gene=${encodeURIComponent(data.ids[chosen])}`));
  follow() || show();
  return show;
}
