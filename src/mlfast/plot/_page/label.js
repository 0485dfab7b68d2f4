// Everything about one label: its figures, its threshold control, its curves and its errors.

const SHARE_AND_LIFT =
  "Share: of the wrongly predicted label's false positives. Lift: that share over what chance gives.";

function labelPanel({ names, tables: [{ verdicts, judged, columns }], details, rowIds, rowHeading }, label) {
  const own = details[label];
  const verdict = verdicts[judged[label]];
  const figures = columns
    .filter(({ key, kind }) => key === "support" || kind !== "number")
    .map((column) =>
      stat(column.heading, format(column.values[label], column.kind), formatInterval(column, label)));
  const parts = [
    element("h3", {}, element("bdi", {}, names[label])),
    element("p", { className: "reason" }, verdictMark(verdict), " ", own?.reason ?? verdict.rule),
    element("div", { className: "stats" }, ...figures),
  ];
  if (!own) {
    const limit = whole.format(details.length);
    return [...parts, element("p", {}, `The rest is kept for the ${limit} labels with the most errors.`)];
  }
  if (own.stops) parts.push(thresholdControl(own.stops));
  if (own.misses) {
    const pair = ([other, count, share, lift]) =>
      [labelLink(names, other), format(count), `${Math.round(100 * share)}%`, format(lift)];
    const mistake = ([row, score]) => [element("bdi", {}, rowIds[row]), format(score, "threshold")];
    const pairs = ["label", "rows", "share", "lift"];
    parts.push(element("div", { className: "grid four" },
      list("Wrongly predicted in rows with", pairs, own.predictedFor.map(pair), "None above chance."),
      list("Its rows are wrongly given", pairs, own.takenFor.map(pair), "None above chance."),
      list("Highest false positives", [rowHeading, "score"], own.falsePositives.map(mistake), "None."),
      list("Lowest misses", [rowHeading, "score"], own.misses.map(mistake), "None."),
    ), element("p", {}, SHARE_AND_LIFT));
  }
  return parts;
}

const stat = (name, ...values) => element("div", {}, name, element("b", {}, values[0]), values[1]);

function list(caption, header, rows, otherwise) {
  if (!rows.length) return figure(caption, element("p", {}, otherwise));
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return figure(caption, element("table", {},
    element("thead", {}, line("th", header)),
    element("tbody", {}, ...rows.map((cells) => line("td", cells)))));
}

function thresholdControl({ thresholds, tp, fp, totals: [relevant, irrelevant], best, current }) {
  const ratio = (part, total) => (total ? part / total : null);
  const recall = tp.map((hits) => ratio(hits, relevant));
  const precision = tp.map((hits, stop) => ratio(hits, hits + fp[stop]));
  const last = thresholds.length - 1;

  // Along a curve the threshold falls. The ROC curve ends with the cells that have no score.
  const curves = [];
  const curve = (title, axes, x, values) =>
    curves.push(chart({ title, axes, x, series: [{ label: axes[1], values }] }));
  const falling = (values) => [...values].reverse();
  if (relevant) curve("Precision and recall", ["recall", "precision"], falling(recall), falling(precision));
  if (relevant && irrelevant) {
    const rates = falling(fp).map((count) => count / irrelevant);
    curve("ROC", ["false positive rate", "recall"], [...rates, 1], [...falling(recall), 1]);
  }

  const slider = element("input", { type: "range", min: 0, max: last, autocomplete: "off" });
  slider.setAttribute("aria-label", "Threshold");
  const readout = element("div", { className: "stats", id: "readout" });
  function move(stop) {
    const missed = Math.max(0, relevant - tp[stop]);
    const threshold = format(thresholds[stop], "threshold");
    slider.value = stop;
    slider.setAttribute("aria-valuetext", threshold);
    readout.replaceChildren(
      stat("threshold", threshold),
      stat("TP", format(tp[stop])), stat("FP", format(fp[stop])), stat("FN", format(missed)),
      stat("precision", format(precision[stop], "rate")),
      stat("recall", format(recall[stop], "rate")),
      stat("F1", format(ratio(2 * tp[stop], 2 * tp[stop] + fp[stop] + missed), "rate")),
    );
    for (const drawn of curves) drawn.mark(last - stop);
  }
  slider.oninput = () => move(slider.valueAsNumber);
  move(current ?? best ?? 0);
  const jump = (name, stop) => stop !== null && element("button", { onclick: () => move(stop) }, name);
  const controls = element("div", { className: "controls" }, slider, jump("In use", current), jump("Best F1", best));
  const about = `The counts are exact at each of the ${whole.format(last + 1)} stops, which the curves join.`;
  return element("div", { className: "grid" },
    figure("Try a threshold", controls, readout, element("p", {}, about)), ...curves);
}
