// The table of labels. Only one page of rows is ever in the document, so size costs little.
"use strict";

const PAGE = 25;
const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

function format(value, rate) {
  if (value === null) return "–";
  const size = Math.abs(value);
  if (rate) return value.toFixed(3);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(value).toExponential(2);
  return size >= 1000 ? whole.format(Math.round(value)) : brief.format(value);
}

function showLabels({ names, verdicts, judged, columns: numeric }) {
  const collator = new Intl.Collator("en", { numeric: true });
  const columns = [
    { heading: "label", values: names, compare: collator.compare, text: (name) => name },
    { heading: "verdict", values: judged, text: (place) => verdicts[place].name },
    ...numeric.map((column) => ({ ...column, text: (value) => format(value, column.rate) })),
  ];
  const folded = names.map((name) => name.toLowerCase());
  const table = byId("table");
  const chips = [...byId("verdicts").querySelectorAll("button")];
  const order = names.map((_, label) => label);
  let sorted = null, sign = 1, verdict = null, matches = order, first = 0;

  // The sort is stable, so equal cells keep the order of the sort before.
  function sort(column, direction) {
    const { values, compare = (a, b) => (+a > +b) - (+a < +b) } = column;
    [sorted, sign] = [column, direction];
    order.sort((i, j) => {
      const a = values[i], b = values[j];
      return a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b);
    });
    for (const other of columns) other.cell.removeAttribute("aria-sort");
    column.cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    filter();
  }

  function filter() {
    const wanted = byId("search").value.trim().toLowerCase();
    matches = order.filter(
      (label) => (verdict === null || judged[label] === verdict) && folded[label].includes(wanted),
    );
    chips.forEach((chip, place) => chip.setAttribute("aria-pressed", place === verdict));
    turnTo(0);
  }

  function turnTo(start) {
    first = start;
    const last = Math.min(first + PAGE, matches.length);
    table.tBodies[0].replaceChildren(...matches.slice(first, last).map(row));
    const [from, to, total] = [first + 1, last, matches.length].map(whole.format);
    byId("range").textContent = last ? `${from}–${to} of ${total}` : "No label matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = last === matches.length;
  }

  function row(label) {
    const line = document.createElement("tr");
    for (const { values, text } of columns) line.insertCell().textContent = text(values[label]);
    line.cells[0].title = names[label];
    line.style.setProperty("--colour", verdicts[judged[label]].colour);
    return line;
  }

  for (const column of columns) {
    column.cell = table.tHead.rows[0].appendChild(document.createElement("th"));
    const button = column.cell.appendChild(document.createElement("button"));
    button.textContent = column.heading;
    button.title = column.meaning ?? "";
    button.onclick = () => sort(column, column === sorted ? -sign : 1);
  }
  chips.forEach((chip, place) => {
    chip.onclick = () => {
      verdict = verdict === place ? null : place;
      filter();
    };
  });
  byId("search").oninput = filter;
  byId("previous").onclick = () => turnTo(first - PAGE);
  byId("next").onclick = () => turnTo(first + PAGE);
  byId("controls").hidden = false;
  sort(columns.find((column) => column.heading === "support"), -1);
}

if (byId("data")) showLabels(JSON.parse(byId("data").textContent));
