// Charts, drawn by uPlot. Their colours suit both themes and paper, so they are never redrawn.

const COLOURS = ["#3b87d0", "#dc4f45", "#14a38b", "#d99100"];
const INK = "#7d8590";
const HEIGHT = 220;

// Returns a figure, whose `mark(index)` puts a dot on a point of the first series.
function chart({ title, axes, x, series, range = [0, 1], rule = null, steps, dots, markers, logs = "" }) {
  const holder = element("div", { className: series.length > 1 ? "chart" : "chart single" });
  holder.setAttribute("role", "img");
  holder.setAttribute("aria-label", title);
  let plot = null, marked = null;

  function annotate({ ctx, bbox, valToPos }) {
    ctx.save();
    ctx.beginPath();
    if (rule !== null && rule >= range[0] && rule <= range[1]) {
      ctx.fillStyle = INK;
      ctx.rect(valToPos(rule, "x", true), bbox.top, uPlot.pxRatio, bbox.height);
    } else if (marked !== null && series[0].values[marked] !== null) {
      const at = [valToPos(x[marked], "x", true), valToPos(series[0].values[marked], "y", true)];
      ctx.fillStyle = COLOURS[1];
      ctx.arc(...at, 4.5 * uPlot.pxRatio, 0, 2 * Math.PI);
    }
    ctx.fill();
    ctx.restore();
  }

  const line = { stroke: "#7d859030", width: 1 };
  const axis = (label, more) => ({
    ...(label && { label, labelSize: 18, labelFont: "12px system-ui, sans-serif" }),
    font: "11px system-ui, sans-serif", stroke: INK, grid: line, ticks: { ...line, size: 4 },
    values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : format(tick))),
    ...more,
  });
  // A logarithmic axis has ticks enough only over a decade or more.
  const decade = (_, low, high) => [Math.min(low / 1.3, high / 10), high * 1.3];
  const scale = (name, ends) => (logs.includes(name) ? { distr: 3, range: decade } : { range: ends });
  const value = (_, cell) => format(cell);
  const options = {
    height: HEIGHT,
    padding: [8, 12, 0, 0],
    scales: { x: { time: false, ...scale("x", range) }, y: scale("y", [-0.02, 1.02]) },
    axes: [axis(axes[0], { size: 24, space: 40 }), axis(axes[1], { size: logs.includes("y") ? 48 : 32 })],
    cursor: { drag: { x: false }, y: false, show: !dots },
    legend: { live: !dots, show: !dots || series.length > 1 },
    series: [
      { label: axes[0], value },
      ...series.map(({ label, colour }, place) => {
        const stroke = colour ?? COLOURS[place];
        const paths = dots ? () => null : steps ? uPlot.paths.stepped({ align: -1 }) : undefined;
        const points = { show: Boolean(dots || (markers && !place)), size: x.length > 500 ? 3 : 7, fill: stroke };
        return { label, value, stroke, width: 1.5, points, ...(paths && { paths }) };
      }),
    ],
    hooks: { draw: [annotate] },
  };
  const observer = new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (!holder.isConnected) {
      observer.disconnect();
      plot?.destroy();
    } else if (plot) {
      if (width && width !== plot.width) plot.setSize({ width, height: HEIGHT });
    } else if (width) {
      plot = new uPlot({ ...options, width }, [x, ...series.map(({ values }) => values)], holder);
    }
  });
  observer.observe(holder);
  return Object.assign(figure(title, holder), {
    mark(index) {
      marked = index;
      plot?.redraw(false);
    },
  });
}

// The charts that follow from the table of labels.
function labelCharts({ verdicts, judged, columns }) {
  const [support, f1] = ["support", "f1"].map((key) => columns.find((c) => c.key === key)?.values);
  const used = [...support.keys()].filter((label) => support[label] > 0);
  if (!used.length) return [];
  used.sort((a, b) => support[a] - support[b]);
  const frequencies = chart({
    title: "Label frequencies", axes: ["rank", "support"], logs: "xy", dots: used.length < 200,
    x: used.map((_, place) => place + 1),
    series: [{ label: "support", values: used.map((label) => support[label]).reverse() }],
  });
  if (!f1) return [frequencies];
  const dot = (label) => `${support[label]} ${f1[label]} ${judged[label]}`;
  const distinct = [...new Map(used.map((label) => [dot(label), label])).values()];
  const series = verdicts.map(({ name, colour }, place) => ({
    label: name, colour, values: distinct.map((label) => (judged[label] === place ? f1[label] : null)),
  }));
  const against = chart({
    title: "F1 against support", axes: ["support", "F1"], logs: "x", dots: true,
    x: distinct.map((label) => support[label]),
    series: series.filter(({ values }) => values.some((cell) => cell !== null)),
  });
  return [against, frequencies];
}
