import { mutate, query, userErrors } from "../api.js";
import { chart, drawOrders, drawStock } from "../charts.js";
import { h, show } from "../dom.js";
import { ask, field, parseField } from "../forms.js";
import { SaleHistory } from "../history.js";
import { follow } from "../live.js";
import { formatCount, formatMoney, parseCount } from "../numbers.js";
import { may } from "../session.js";
import { formatDuration, time } from "../time.js";
import { badge, card, empty, facts, heading, title, toast } from "../widgets.js";

export const voucherFields = `id title description shopId status paused stock totalStock heldStock perUserLimit
  startsAt endsAt redeemableUntil paymentWindowSeconds price { amount currency } faceValue { amount currency }`;

export const noSuchSale = () => empty("There is no such sale", h("a", { href: "#/sales" }, "See all sales"));

const signals = { live: ["good", "Live"], polling: ["warn", "Updating every second"], offline: ["bad", "Not updating: no answer"] };

export async function salePage({ id, signal }) {
  let { voucher, now } = await query(`query($id: ID!) { now voucher(id: $id) { ${voucherFields} } }`, { id });
  if (!voucher) return noSuchSale();
  const clockAhead = new Date(now) - Date.now();
  const history = new SaleHistory();

  const name = title();
  const status = h("span", { role: "status" });
  const countdown = h("span", { class: "muted" });
  const pause = h("button", { onclick: () => setPaused(id, !voucher.paused) });
  const figures = h("dl", { class: "figures" });
  const connection = h("span", { class: "signal plain", role: "status" }, "Connecting");
  const [stockChart, ordersChart] = [chart("Units left over time", 190), chart("Orders in each second", 140)];
  const details = h("div", { class: "stack" });

  function update(latest, afterGap) {
    if (!status.firstChild || latest.status !== voucher.status) show(status, badge(latest.status));
    voucher = latest;
    history.record(voucher, afterGap);
    show(name, voucher.title);
    show(pause, voucher.paused ? "Resume" : "Pause");
    pause.classList.toggle("primary", voucher.paused);
    const fresh = terms(voucher);
    if (fresh.textContent !== details.textContent) show(details, fresh); // or a selection would be lost
  }

  function draw() {
    const at = Date.now();
    const wait = Math.ceil((new Date(voucher.startsAt) - at - clockAhead) / 1000);
    show(countdown, voucher.status === "NOT_STARTED" && `Starts in ${formatDuration(wait)}`);
    show(figures,
      figure("Units left", voucher.stock, `of ${formatCount(voucher.totalStock)}`),
      figure("Taken", voucher.totalStock - voucher.stock),
      figure("Awaiting payment", voucher.heldStock),
      figure("Orders per second", history.rate(at), `peak ${formatCount(history.peak)}`));
    if (stockChart.isConnected) {
      drawStock(stockChart, history, at);
      drawOrders(ordersChart, history, at);
    }
  }

  function onState(state) {
    const [tone, text] = signals[state];
    connection.className = `signal ${tone}`;
    if (connection.textContent !== text) show(connection, text);
  }

  update(voucher, true);
  follow({ id, fields: voucherFields, signal, onVoucher: update, onState });
  (function animate() {
    if (signal.aborted) return;
    draw();
    setTimeout(animate, 200);
  })();

  return h("div", { class: "stack" },
    heading(h("div", { class: "row" }, name, status, countdown),
      h("a", { class: "button", href: `#/orders?sale=${id}` }, "Orders"),
      may() && [
        h("a", { class: "button", href: `#/sales/${id}/edit` }, "Edit"),
        h("button", { onclick: () => restock(voucher) }, "Restock"),
        pause,
      ]),
    figures,
    h("div", { class: "split" },
      h("section", { class: "card stack" },
        heading(h("h2", {}, "Units left"), connection), stockChart, h("h2", {}, "Orders per second"), ordersChart),
      card("Terms", details)));
}

const figure = (name, value, note) =>
  h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, formatCount(value), " ", note && h("small", {}, note)));

const terms = (v) =>
  h("div", { class: "stack" },
    v.description && h("p", { class: "prose muted" }, v.description),
    facts(
      ["Id", h("code", {}, v.id)],
      ["Price", v.price ? formatMoney(v.price) : "Free"],
      ["Face value", v.faceValue && formatMoney(v.faceValue)],
      ["Per buyer", formatCount(v.perUserLimit)],
      ["Time to pay", v.price && (v.paymentWindowSeconds ? formatDuration(v.paymentWindowSeconds) : "No limit")],
      ["Starts", time(v.startsAt)],
      ["Ends", v.endsAt ? time(v.endsAt) : "Never"],
      ["Valid until", v.redeemableUntil ? time(v.redeemableUntil) : "No limit"],
      ["Shop", v.shopId]));

async function setPaused(id, paused) {
  try {
    await mutate(`mutation($id: ID!, $paused: Boolean) { updateVoucher(id: $id, input: {paused: $paused}) { ${userErrors} } }`, { id, paused });
    toast(paused ? "The sale is paused." : "The sale is resumed.");
  } catch (error) {
    toast(error.message);
  }
}

function restock({ id, stock, totalStock }) {
  const submit = async (fields) => {
    const total = parseField(fields, "totalStock", parseCount);
    await mutate(`mutation($id: ID!, $total: Int!) { setVoucherTotalStock(id: $id, totalStock: $total) { ${userErrors} } }`, { id, total });
    toast(`The sale now has ${formatCount(total)} units in all.`);
  };
  ask({ question: "Restock this sale", action: "Set total", submit },
    field("Units in all", {
      name: "totalStock", value: totalStock, inputmode: "numeric", required: true,
      hint: `This includes the ${formatCount(totalStock - stock)} already taken.`,
    }));
}
