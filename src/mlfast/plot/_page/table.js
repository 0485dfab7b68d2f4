// A table of labels. Only one page of rows is in the document at a time, so size costs little.

const PAGE = 15;
const MOST_PRINTED = 5000;

// Search ignores case, Unicode form, the kind of space, and joiners that cannot be seen.
const fold = (text) =>
  text.normalize("NFKC").toLowerCase().replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/\s+/g, " ").trim();

// Fills `holder`, and returns what reads and restores the reader's choices.
function labelTable(holder, names, { verdicts, judged, columns: figures }, linked, onChange) {
  const collator = new Intl.Collator("en", { numeric: true });
  const columns = [
    {
      heading: "label", values: names, compare: collator.compare,
      cell: (label) => [linked ? labelLink(names, label) : element("bdi", {}, names[label])],
    },
    { heading: "verdict", values: judged, cell: (label) => [verdictMark(verdicts[judged[label]])] },
    ...figures.map((column) => ({
      ...column,
      cell: (label) => [
        format(column.values[label], column.kind),
        column.kind === "difference" && formatInterval(column, label),
      ],
    })),
  ];
  let state = { search: "", verdict: null, column: null, sign: 1, first: 0 };
  let folded = null, sorted = null, order = [], matches = [];

  function update(changes) {
    state = { ...state, first: 0, ...changes };
    if (sorted !== `${state.column} ${state.sign}`) sort();
    filter();
    if (search.value !== state.search) search.value = state.search;
    chips.forEach((chip, place) => chip.setAttribute("aria-pressed", place === state.verdict));
    show(state.first, PAGE);
  }

  function choose(changes) {
    update(changes);
    onChange();
  }

  function sort() {
    sorted = `${state.column} ${state.sign}`;
    order = [...names.keys()];
    for (const heading of headings) heading.removeAttribute("aria-sort");
    if (state.column === null) return;
    const { values, compare } = columns[state.column];
    const keys = order.map((label) => (compare ? values[label] : asNumber(values[label]) ?? null));
    order.sort((i, j) => {
      const a = keys[i], b = keys[j];
      if (a === null || b === null) return (a === null) - (b === null);
      return state.sign * (compare ? compare(a, b) : (a > b) - (a < b));
    });
    headings[state.column].setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
  }

  function filter() {
    const wanted = fold(state.search);
    matches = order.filter((label) => state.verdict === null || judged[label] === state.verdict);
    if (!wanted) return;
    folded ??= names.map(fold);
    const likeness = (label) => (names[label] === state.search) + (folded[label] === wanted);
    matches = matches.filter((label) => folded[label].includes(wanted));
    matches.sort((a, b) => likeness(b) - likeness(a));
  }

  function show(first, size) {
    const last = Math.min(first + size, matches.length);
    const row = (label) =>
      element("tr", {}, ...columns.map(({ cell }) => element("td", {}, ...cell(label))));
    body.replaceChildren(...matches.slice(first, last).map(row));
    const [from, to, total] = [first + 1, last, matches.length].map(whole.format);
    range.textContent = last ? `${from}–${to} of ${total}` : "No label matches";
    previous.disabled = first === 0;
    next.disabled = last === matches.length;
  }

  const button = (onclick, ...children) => element("button", { onclick }, ...children);
  const counts = verdicts.map(() => 0);
  for (const place of judged) counts[place]++;
  const chips = verdicts.map((verdict, place) => {
    const toggle = () => choose({ verdict: state.verdict === place ? null : place });
    const chip = button(toggle, verdictMark(verdict), " ", element("b", {}, whole.format(counts[place])));
    return Object.assign(chip, { hidden: !counts[place] });
  });
  const headings = columns.map(({ heading }, column) => {
    const turn = () => choose({ column, sign: column === state.column ? -state.sign : 1 });
    return element("th", {}, button(turn, heading));
  });
  // The browser must not refill the box after Back: the page restores all choices together.
  const search = element("input", { type: "search", placeholder: "Find a label", autocomplete: "off" });
  search.setAttribute("aria-label", "Find a label");
  search.oninput = () => choose({ search: search.value });
  const range = element("span", { className: "range" });
  range.setAttribute("role", "status");
  const previous = button(() => choose({ first: state.first - PAGE }), "Previous");
  const next = button(() => choose({ first: state.first + PAGE }), "Next");
  const body = element("tbody");
  const term = (name, meaning) => [element("dt", {}, name), element("dd", {}, meaning)];

  holder.append(
    element("div", { className: "controls chips" }, ...chips),
    element("div", { className: "controls" }, search, range, previous, next),
    element("div", { className: "wide" },
      element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body)),
    element("details", {},
      element("summary", {}, "What the columns and verdicts mean"),
      element("dl", {}, ...figures.flatMap(({ heading, meaning }) => term(heading, meaning))),
      element("p", {}, "A label gets the first verdict that fits."),
      element("dl", {}, ...verdicts.flatMap((verdict) => term(verdictMark(verdict), verdict.rule)))),
  );
  addEventListener("beforeprint", () => show(0, MOST_PRINTED));
  addEventListener("afterprint", () => show(state.first, PAGE));
  return { state: () => state, restore: (saved) => update(saved ?? {}) };
}
