import { mutate, query, userErrors } from "../api.js";
import { h } from "../dom.js";
import { ask, field } from "../forms.js";
import { formatMoney } from "../numbers.js";
import { may } from "../session.js";
import { time } from "../time.js";
import { badge, card, empty, facts, heading, title, toast, toneOf, words } from "../widgets.js";

const read = `query($id: ID!) {
  order(id: $id) {
    id userId status payBy redeemableUntil voucher { id title }
    price { amount currency } faceValue { amount currency }
    payments { reference status amount { amount currency } }
    events { id kind at actor reason payment { reference amount { amount currency } } }
  }
}`;

export async function orderPage({ id, reload }) {
  const { order } = await query(read, { id });
  if (!order) return empty("There is no such order");
  const { voucher, status } = order;

  return h("div", { class: "stack" },
    heading(h("div", { class: "row" }, title("Order"), badge(status)), may("support") && [
      ["AWAITING_PAYMENT", "PAID"].includes(status) && h("button", { class: "danger", onclick: () => cancel(order, reload) }, "Cancel order"),
      status === "REDEEMED" && h("button", { onclick: () => undoRedemption(order, reload) }, "Undo redemption"),
    ]),
    h("p", { class: "muted" }, h("code", {}, order.id)),
    h("div", { class: "split" },
      card("Timeline", h("ol", { class: "timeline" }, order.events.map(event))),
      h("div", { class: "stack" },
        card("Details", facts(
          ["Buyer", order.userId],
          ["Sale", may("support") ? h("a", { href: `#/sales/${voucher.id}` }, voucher.title) : voucher.title],
          ["Price", order.price ? formatMoney(order.price) : "Free"],
          ["Face value", order.faceValue && formatMoney(order.faceValue)],
          ["Pay by", status === "AWAITING_PAYMENT" && order.payBy && time(order.payBy)],
          ["Valid until", order.redeemableUntil && time(order.redeemableUntil)])),
        order.payments.length > 0 && card("Payments", order.payments.map((p) =>
          h("div", {}, heading(formatMoney(p.amount), badge(p.status)), h("p", { class: "muted" }, h("code", {}, p.reference))))))));
}

const event = ({ kind, at, actor, reason, payment }) =>
  h("li", { class: toneOf(kind) },
    h("p", {}, h("strong", {}, words(kind)), payment && ` ${formatMoney(payment.amount)}`),
    h("p", {}, h("small", {}, time(at), actor && ` · by ${actor}`)),
    reason && h("p", { class: "prose" }, reason));

function cancel({ id }, reload) {
  const submit = async ({ reason }) => {
    const { order } = await mutate(`mutation($id: ID!, $reason: String) { cancelOrder(id: $id, reason: $reason) { order { status } ${userErrors} } }`,
      { id, reason: reason.value || null });
    toast(`The order is ${words(order.status).toLowerCase()}.`);
    reload();
  };
  ask({ question: "Cancel this order?", action: "Cancel order", dangerous: true, submit },
    h("p", {}, "Its unit goes back on sale, and any payment becomes due for a refund. This cannot be undone."),
    field("Reason", { name: "reason", hint: "Optional. Only support and admins see it." }));
}

function undoRedemption({ events }, reload) {
  const submit = async ({ reason }) => {
    await mutate(`mutation($id: ID!, $reason: String!) { undoRedemption(eventId: $id, reason: $reason) { ${userErrors} } }`,
      { id: events.findLast((e) => e.kind === "REDEEMED").id, reason: reason.value });
    toast("The code can be used again.");
    reload();
  };
  ask({ question: "Make this code usable again?", action: "Undo redemption", submit }, field("Reason", { name: "reason", required: true }));
}
