// Making elements, and writing numbers. Text from the data only ever becomes a text node.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

const figure = (caption, ...children) =>
  element("figure", {}, element("figcaption", {}, caption), ...children);

function verdictMark({ name, colour }) {
  const mark = element("span", { className: "verdict" }, name);
  mark.style.setProperty("--colour", colour);
  return mark;
}

const labelLink = (names, label) =>
  element("a", { href: `#label-${label}` }, element("bdi", {}, names[label]));

// The data has null for NaN, and "inf" and "-inf" as mlfast reads them.
const asNumber = (cell) => ({ inf: Infinity, "-inf": -Infinity })[cell] ?? cell;

const whole = new Intl.NumberFormat("en");
const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

function format(cell, kind = "number") {
  if (cell === null || cell === undefined || Number.isNaN(cell)) return "–";
  if (kind === "threshold" || typeof cell === "string") return String(cell); // every digit counts
  if (kind === "rate") return cell.toFixed(3);
  if (kind === "difference") return (cell > 0 ? "+" : "") + cell.toFixed(3);
  const size = Math.abs(cell);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return cell.toExponential(2);
  return size >= 1000 ? whole.format(Math.round(cell)) : significant.format(cell);
}

function formatInterval({ low, high, kind }, label) {
  if ((low?.[label] ?? null) === null) return null;
  return element("small", {}, `${format(low[label], kind)} to ${format(high[label], kind)}`);
}
