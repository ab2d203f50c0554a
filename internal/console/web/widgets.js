// The parts that pages share.
import { h, show } from "./dom.js";

const tones = {
  ON_SALE: "good", PAID: "good", APPLIED: "good",
  NOT_STARTED: "info", REDEEMED: "info", PURCHASED: "info",
  PAUSED: "warn", AWAITING_PAYMENT: "warn", REFUND_DUE: "warn",
  SOLD_OUT: "bad", CANCELLED: "bad",
};

export const toneOf = (status) => tones[status] ?? "plain";

/** Turns SOLD_OUT into "Sold out". */
export const words = (status) => status[0] + status.slice(1).toLowerCase().replaceAll("_", " ");

export const badge = (status) => h("span", { class: `badge ${toneOf(status)}` }, words(status));

export const title = (text) => h("h1", { tabindex: -1 }, text);

export const heading = (left, ...actions) => h("div", { class: "row spread" }, left, h("div", { class: "row" }, actions));

export const card = (name, ...children) => h("section", { class: "card stack" }, h("h2", {}, name), children);

/** Lists [name, value] pairs, leaving out those with no value. */
export const facts = (...pairs) =>
  h("dl", { class: "facts" }, pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

export const loading = () => h("p", { class: "state", role: "status" }, "Loading…");

export const empty = (headline, ...advice) => h("div", { class: "card state" }, h("strong", {}, headline), advice);

export const failure = (error, retry) =>
  h("div", { class: "card state", role: "alert" },
    h("strong", {}, "This could not be loaded"), h("p", {}, error.message), h("button", { onclick: retry }, "Try again"));

let toastTimer;

export function toast(message) {
  const element = document.querySelector(".toast");
  show(element, message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element), 4000);
}

/**
 * A table that loads a page at a time. read(after) returns a connection, and
 * columns maps each heading to a function that makes its cell.
 */
export function pagedTable({ read, columns, whenEmpty }) {
  const body = h("tbody", {});
  const head = h("tr", {}, Object.keys(columns).map((name) => h("th", { scope: "col" }, name)));
  const table = h("div", { class: "card table", hidden: true }, h("table", {}, h("thead", {}, head), body));
  const foot = h("div", {});
  const row = (node) =>
    h("tr", {}, Object.entries(columns).map(([name, cell]) => h("td", { "data-label": name }, h("div", {}, cell(node)))));

  async function load(after) {
    show(foot, loading());
    try {
      const { nodes, pageInfo } = await read(after);
      const rows = nodes.map(row);
      body.append(...rows);
      table.hidden = body.rows.length === 0;
      show(foot, table.hidden && whenEmpty, pageInfo.hasNextPage && h("button", { onclick: () => load(pageInfo.endCursor) }, "Show more"));
      if (after) rows[0]?.querySelector("a")?.focus();
    } catch (error) {
      show(foot, failure(error, () => load(after)));
    }
  }
  load(null);
  return h("div", { class: "stack" }, table, foot);
}

export const pageInfo = "pageInfo { hasNextPage endCursor }";
