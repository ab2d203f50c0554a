import { query } from "../api.js";
import { h, show } from "../dom.js";
import { field, form } from "../forms.js";
import { formatMoney } from "../numbers.js";
import { time } from "../time.js";
import { badge, empty, pagedTable, pageInfo, title, words } from "../widgets.js";

const rowFields = "id userId status createdAt price { amount currency } voucher { title }";
const one = `query($id: ID!) { order(id: $id) { ${rowFields} } }`;
const many = `query($voucherId: ID, $status: OrderStatus, $userId: ID, $code: String, $paymentReference: ID, $after: String) {
  orders(voucherId: $voucherId, status: $status, userId: $userId, code: $code, paymentReference: $paymentReference, after: $after) {
    nodes { ${rowFields} }
    ${pageInfo}
  }
}`;

const keys = { userId: "Buyer", id: "Order id", code: "Code", paymentReference: "Payment reference" };
const statuses = ["AWAITING_PAYMENT", "PAID", "REDEEMED", "CANCELLED", "EXPIRED"];

// The search outlasts a visit to an order. It is not in the address, since a code is worth money.
let lastSearch = {};
addEventListener("sessionchange", () => { lastSearch = {}; });

export function ordersPage({ parameters }) {
  if (parameters.has("sale")) {
    lastSearch = { sale: parameters.get("sale") };
    history.replaceState(null, "", "#/orders");
  }
  const results = h("div", {}, table(lastSearch));
  function search({ key, term, sale, status }) {
    lastSearch = { key: key.value, term: term.value.trim(), sale: sale.value.trim(), status: status.value };
    show(results, table(lastSearch));
  }
  const option = (value, label, chosen) => h("option", { value, selected: value === chosen }, label);

  return h("div", { class: "stack" },
    title("Orders"),
    form({ class: "card search", role: "search" }, search,
      field("Find by", { name: "key", tag: "select" }, Object.entries(keys).map(([key, label]) => option(key, label, lastSearch.key))),
      field("Value", { name: "term", value: lastSearch.term, placeholder: "Any", autocapitalize: "off", spellcheck: "false" }),
      field("Sale id", { name: "sale", value: lastSearch.sale, placeholder: "Any", autocapitalize: "off", spellcheck: "false" }),
      field("Status", { name: "status", tag: "select" }, option("", "Any"), statuses.map((status) => option(status, words(status), lastSearch.status))),
      h("button", { class: "primary" }, "Search")),
    results);
}

async function read({ key, term, sale, status }, after) {
  if (key === "id" && term) {
    const { order } = await query(one, { id: term });
    return { nodes: order ? [order] : [], pageInfo: {} };
  }
  return (await query(many, { voucherId: sale || null, status: status || null, after, ...(term && { [key]: term }) })).orders;
}

const table = (search) =>
  pagedTable({
    read: (after) => read(search, after),
    columns: {
      // Ids start with the time, so it is their ends that differ.
      Order: (o) => h("a", { href: `#/orders/${o.id}` }, h("code", {}, `…${o.id.slice(-8)}`)),
      Status: (o) => badge(o.status),
      Buyer: (o) => o.userId,
      Sale: (o) => o.voucher.title,
      Price: (o) => (o.price ? formatMoney(o.price) : "Free"),
      Bought: (o) => time(o.createdAt),
    },
    whenEmpty: search.term || search.sale || search.status
      ? empty("No order matches", "Buyers, sale ids and payment references must match exactly, letter case included.")
      : empty("No orders yet"),
  });
