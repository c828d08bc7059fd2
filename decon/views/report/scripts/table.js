// A table that can be searched, sorted and saved. What the reader does to it goes in the address.
const FIRST_ROWS = 50;
const byText = new Intl.Collator("en", { numeric: true });

function csvField(value) {
  if (typeof value === "number")
    return Number.isNaN(value) ? "" : String(Number(value.toPrecision(6)));
  const text = String(value ?? "").replace(/^[=+\-@\t\r]/, "'$&"); // never a spreadsheet's formula
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveTable(name, columns, rows) {
  const saved = columns.filter((column) => column.saved !== false);
  const lines = [
    saved.map((column) => column.name ?? column.label),
    ...rows.map((row) => saved.map((column) => column.value(row))),
  ];
  const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
  download(new Blob(["\ufeff", text], { type: "text/csv" }), `${name}.csv`); // the mark is for Excel
}

// Blank values sort last, whichever way.
function sortedBy(rows, column, sign) {
  const isBlank = (value) => value === null || value === "" || Number.isNaN(value);
  const compare = column.text ? byText.compare : (one, other) => (one > other) - (one < other);
  return rows
    .map((row) => [column.value(row), row])
    .sort(([one], [other]) => isBlank(one) - isBlank(other) || sign * compare(one, other))
    .map(([, row]) => row);
}

// A column has a `value(row)`, and optionally: a `label` to be shown under, a `name` to be saved
// under, `show(row)`, and `text` if it holds words. `chart(listed, all)` draws the rows that are chosen.
function table({ id, file, columns, rows, noun, flagged, chart, firstRows = FIRST_ROWS }) {
  const key = (part) => `${id}.${part}`;
  const visible = columns.filter((column) => column.label);
  const [head, body, count] = [
    html("tr"),
    html("tbody"),
    html("span", { class: "muted", role: "status" }),
  ];
  const limit = () => Number(state[key("rows")]) || firstRows;
  const drawn = html("div");
  let listedRows = rows;

  const change = (changes) => {
    note(changes);
    keepingFocus(update);
  };
  const more = button("Show more", () => change({ [key("rows")]: 4 * limit() }), key("more"));

  const heading = (column, at) => {
    const [up, down] = [column.label, `-${column.label}`];
    const [first, second] = column.text ? [up, down] : [down, up];
    const now = state[key("sort")];
    const next = now === first ? second : now === second ? "" : first;
    const sort = now === up ? "ascending" : now === down ? "descending" : undefined;
    return html(
      "th",
      { scope: "col", class: !column.text && "number", "aria-sort": sort },
      button(column.label, () => change({ [key("sort")]: next }), key(`sort-${at}`)),
    );
  };
  const field = (column, row) => {
    const content =
      column.show?.(row) ?? (column.text ? column.value(row) : shown(column.value(row)));
    return html("td", { class: column.wraps ? "prose" : !column.text && "number" }, content);
  };

  function update() {
    const query = (state[key("find")] ?? "").trim().toLowerCase();
    const searched = columns.filter((column) => column.text);
    const matches = (row) =>
      searched.some((column) => column.value(row)?.toLowerCase().includes(query));
    listedRows = query ? rows.filter(matches) : rows;
    for (const column of visible) {
      const sign = { [column.label]: 1, [`-${column.label}`]: -1 }[state[key("sort")]];
      if (typeof sign === "number") listedRows = sortedBy(listedRows, column, sign);
    }
    const first = listedRows.slice(0, limit());
    fill(head, visible.map(heading));
    fill(
      body,
      first.map((row) =>
        html(
          "tr",
          { class: Boolean(flagged?.(row)) && "flagged" },
          visible.map((column) => field(column, row)),
        ),
      ),
    );
    more.hidden = first.length === listedRows.length;
    const part = more.hidden ? "" : `First ${whole(first.length)} of `;
    fill(count, part, plural(listedRows.length, noun), query && ` matching “${query}”`);
    fill(drawn, chart?.(first, listedRows));
  }

  const search = html("input", {
    type: "search",
    id: key("find"),
    placeholder: "Search this table",
    "aria-label": `Search the ${noun}s`,
    value: state[key("find")],
    autocomplete: "off",
    oninput: () => change({ [key("find")]: search.value }),
  });
  update();
  return html(
    "div",
    { id, class: "table" },
    html(
      "div",
      { class: "controls" },
      (rows.length > 10 || state[key("find")]) && search,
      button("Save CSV", () => saveTable(file, columns, listedRows), key("save")),
      count,
    ),
    drawn,
    html(
      "div",
      { class: "scroll", tabindex: 0, role: "group", "aria-label": `Table of ${noun}s` },
      html("table", {}, html("thead", {}, head), body),
    ),
    more,
  );
}

const textColumn = (label, name, value, more) => ({ label, name, value, text: true, ...more });
const numberColumn = (label, name, value, more) => ({ label, name, value, ...more });

// One column on the page, and two when saved.
function intervalColumns(label, [lowName, highName], low, high, format = shown) {
  const show = (row) =>
    Number.isFinite(low(row)) ? `${format(low(row))} to ${format(high(row))}` : "–";
  return [
    { label, value: low, show, saved: false },
    { name: lowName, value: low },
    { name: highName, value: high },
  ];
}

// The mean and interval of rows made by `withInterval`.
const levelColumns = () => [
  numberColumn(data.units ? `Mean (${data.units})` : "Mean", "mean", (row) => row.mean),
  ...intervalColumns(
    "95% interval",
    ["low", "high"],
    (row) => row.low,
    (row) => row.high,
  ),
];

// Something that is built when the reader opens it, and is still open after a reload.
function folded(id, summary, build) {
  const key = `${id}.open`;
  const details = html(
    "details",
    { open: Boolean(state[key]) && "" },
    html("summary", { id: key }, summary),
  );
  const complete = () => details.open && details.children.length === 1 && details.append(build());
  details.ontoggle = () => {
    if (details.isConnected) note({ [key]: details.open && "yes" });
    complete();
  };
  complete();
  return details;
}
