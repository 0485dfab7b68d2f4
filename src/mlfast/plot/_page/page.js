// Starts the page, and keeps the reader's choices in the history, so that Back restores them.

const data = JSON.parse(byId("data").textContent);
const holders = document.querySelectorAll(".label-table");
const tables = (data.tables ?? []).map((table, place) =>
  labelTable(holders[place], data.names, table, Boolean(data.details), remember));
let chosenLabel = null;

function remember() {
  history.replaceState(tables.map((table) => table.state()), "");
}

function followAddress(event) {
  const named = /^#label-(\d+)$/.exec(location.hash);
  const isNamed = named !== null && Number(named[1]) < data.names?.length;
  const label = isNamed ? Number(named[1]) : chosenLabel ?? 0;
  const isNewVisit = history.state === null;
  tables.forEach((table, place) => table.restore(history.state?.[place] ?? table.state()));
  remember();
  if (!data.details) return;
  const panel = Object.assign(byId("label"), { hidden: false, tabIndex: -1 });
  if (label !== chosenLabel) panel.replaceChildren(...labelPanel(data, (chosenLabel = label)));
  if (isNamed && (isNewVisit || event?.type === "click")) {
    panel.focus({ preventScroll: true });
    panel.scrollIntoView();
  }
}

addEventListener("hashchange", followAddress);
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) followAddress(event); // it changes nothing
});
followAddress();
byId("charts")?.prepend(...data.charts.map(chart), ...labelCharts(data.tables[0]));

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
