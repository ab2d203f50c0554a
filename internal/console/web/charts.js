// Draws a SaleHistory as two charts on one time axis.
import { show, svg } from "./dom.js";

const margin = { top: 8, right: 6, bottom: 22, left: 44 };
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

export const chart = (label, height) => svg("svg", { class: "chart", role: "img", "aria-label": label, height });

export function drawStock(element, history, now) {
  const { x, y, axes } = frame(element, history.period(now), Math.max(...history.samples.map((sample) => sample.stock)));
  const [first] = history.samples;
  let line = `M${x(first.at)} ${y(first.stock)}`;
  for (const { from, at, stock } of history.samples) line += `H${x(from)}L${x(at)} ${y(stock)}`;
  line += `H${x(now)}`;
  show(element, axes, svg("path", { class: "area", d: `${line}V${y(0)}H${x(first.at)}Z` }), svg("path", { class: "line", d: line }));
}

export function drawOrders(element, history, now) {
  const { x, y, axes } = frame(element, history.period(now), Math.max(0, ...history.orders.values()));
  const bars = [...history.orders].map(([second, count]) => `M${x(second * 1000 + 100)} ${y(0)}V${y(count)}H${x(second * 1000 + 900)}V${y(0)}Z`);
  show(element, axes, bars.length > 0 && svg("path", { class: "bars", d: bars.join("") }));
}

/** Returns scales that fit the element, and the grid and labels to go with them. */
function frame(element, { from, to }, highest) {
  const { width, height } = element.getBoundingClientRect();
  const right = width - margin.right;
  const step = roundStep(highest / 4);
  const top = step * Math.max(2, Math.ceil(highest / step));
  const x = (at) => margin.left + (right - margin.left) * Math.min(1, Math.max(0, (at - from) / (to - from)));
  const y = (value) => margin.top + (height - margin.top - margin.bottom) * (1 - value / top);

  const axes = [];
  for (let value = 0; value <= top; value += step) {
    axes.push(
      svg("path", { class: "grid", d: `M${margin.left} ${y(value)}H${right}` }),
      svg("text", { x: margin.left - 8, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)));
  }
  const every = 1000 * ([5, 10, 15, 30, 60].find((seconds) => x(from + seconds * 1000) - x(from) > 90) ?? 120);
  for (let at = Math.ceil(from / every) * every; x(at) < right - 30; at += every) {
    axes.push(svg("text", { x: x(at), y: height - 4, "text-anchor": "middle" }, new Date(at).toLocaleTimeString()));
  }
  return { x, y, axes };
}

/** The least of 1, 2, 5, 10, 20… that is at least n. */
function roundStep(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, n)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= n);
}
