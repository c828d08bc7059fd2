// Finding genes and cells by name. A near miss is only ever suggested, never shown in its place.
const MOST_MATCHES = 10;
const spelling = (name) =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .trim();

// Whether one slip of the keyboard turns one word into the other.
function isNear(one, other) {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const [a, b] = [one.slice(same), other.slice(same)];
  const swapped = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return swapped || a.slice(1) === b.slice(1) || a.slice(1) === b || a === b.slice(1);
}

// Positions by name. Exact letter case wins, then an earlier list over a later.
class Names {
  constructor(...lists) {
    this.lists = lists;
  }

  where(test) {
    this.spellings ??= this.lists.map((names) => names.map(spelling));
    return this.spellings.map((names) =>
      indices(names.length).filter((at) => names[at] && test(names[at])),
    );
  }

  exact(typed) {
    const query = spelling(typed);
    const asTyped = this.lists.map((names) =>
      indices(names.length).filter((at) => names[at] === typed),
    );
    const some = (found) => found.length;
    return asTyped.find(some) ?? this.where((name) => name === query).find(some) ?? [];
  }

  // The second list, if there is one, has the names that are shown.
  suggested(typed) {
    const [query, labels] = [spelling(typed), this.lists[1] ?? this.lists[0]];
    const shortest = (one, other) => labels[one].length - labels[other].length || one - other;
    const tests = [
      (name) => name.startsWith(query),
      (name) => name.includes(query),
      (name) => isNear(name, query),
    ];
    const found = tests.flatMap((test) => this.where(test).flat().sort(shortest));
    return [...new Set([...this.exact(typed), ...found])].slice(0, MOST_MATCHES);
  }
}

// `suggest(typed)` gives options with a `label` and the `changes` that they make to the address.
// Enter takes the option chosen with the arrows, and else `submit`s what was typed.
function startSearch(input, suggest, submit, arrive = false) {
  const list = byId(`${input.id}-matches`);
  let [options, active] = [[], -1];
  const highlight = () => {
    list.hidden = !options.length;
    input.ariaExpanded = !list.hidden;
    [...list.children].forEach((item, at) => (item.ariaSelected = at === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  };
  const close = () => {
    [options, active] = [[], -1];
    highlight();
  };
  const choose = (changes) => {
    close();
    go(changes, arrive);
  };
  input.oninput = () => {
    [options, active] = [input.value.trim() ? suggest(input.value.trim()) : [], -1];
    fill(
      list,
      options.map(({ label, changes }, at) =>
        html(
          "li",
          {
            role: "option",
            id: `${list.id}-${at}`,
            onmousedown: (event) => event.preventDefault(),
            onclick: () => choose(changes),
          },
          label,
        ),
      ),
    );
    highlight();
  };
  input.onblur = close;
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") choose(options[active]?.changes ?? submit(input.value.trim()));
    else if (event.key === "Escape" && options.length) close();
    else if (step && options.length)
      active = (Math.max(active, -step) + step + options.length) % options.length;
    else return;
    event.preventDefault();
    highlight();
  };
}

function notInRun(what, suggestions) {
  const hint = suggestions.length
    ? [" Did you mean ", joined(suggestions), "?"]
    : " Check its spelling.";
  return new Missing(`${what} is not in this run.`, hint);
}

const geneNames = data.names ?? data.ids;
const geneIndex = new Names(data.ids, geneNames, ...(data.otherNames ?? []));
const geneLabel = (gene) =>
  geneNames[gene] === data.ids[gene] ? geneNames[gene] : `${geneNames[gene]} (${data.ids[gene]})`;

// What the address calls a gene: its name, unless that could mean another.
let nameCounts;
function geneKey(gene) {
  nameCounts ??= [...geneNames, ...(data.names ? data.ids : [])].reduce(
    (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1),
    new Map(),
  );
  return nameCounts.get(geneNames[gene]) > 1 ? data.ids[gene] : geneNames[gene];
}

// A gene opens on the whole tree, since the last one's zoom may hide all of its cells.
const opening = (name) => ({ page: "gene", gene: name, zoom: "", to: "", cell: "" });
const geneLink = (gene, within) =>
  link(opening(geneKey(gene)), geneNames[gene], `${within}-${gene}`);
const geneColumns = (within, geneOf = (row) => row) => [
  textColumn("", "gene", (row) => data.ids[geneOf(row)]),
  textColumn("Gene", "gene_name", (row) => geneNames[geneOf(row)], {
    show: (row) => geneLink(geneOf(row), within),
  }),
];

// The gene that a key of the address names.
function geneAt(key) {
  const typed = state[key];
  const found = geneIndex.exact(typed);
  if (found.length === 1) return found[0];
  const links = (genes) => genes.map((gene) => link({ [key]: geneKey(gene) }, geneLabel(gene)));
  if (found.length)
    throw new Missing(
      `“${typed}” names ${found.length} genes. Choose `,
      joined(links(found), " or "),
      ".",
    );
  throw notInRun(`The gene “${typed}”`, links(geneIndex.suggested(typed)));
}

function startGeneSearch(input, changesFor, arrive) {
  const option = (gene) => ({ label: geneLabel(gene), changes: changesFor(geneKey(gene)) });
  startSearch(input, (typed) => geneIndex.suggested(typed).map(option), changesFor, arrive);
}
