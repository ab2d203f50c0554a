import { mutate, query, userErrors } from "../api.js";
import { h } from "../dom.js";
import { ask } from "../forms.js";
import { formatMoney } from "../numbers.js";
import { may } from "../session.js";
import { time } from "../time.js";
import { empty, pagedTable, pageInfo, title, toast } from "../widgets.js";

const list = `query($after: String) {
  payments(status: REFUND_DUE, first: 50, after: $after) {
    nodes { reference receivedAt amount { amount currency } order { id userId voucher { title } } }
    ${pageInfo}
  }
}`;

export const refundsPage = ({ reload }) =>
  h("div", { class: "stack" },
    title("Refunds due"),
    h("p", { class: "muted" }, "Money to send back through the payment service, oldest first."),
    pagedTable({
      read: async (after) => (await query(list, { after })).payments,
      columns: {
        Payment: (p) => h("code", {}, p.reference),
        Amount: (p) => formatMoney(p.amount),
        Order: (p) => [h("a", { href: `#/orders/${p.order.id}` }, p.order.voucher.title), h("small", {}, p.order.userId)],
        Received: (p) => time(p.receivedAt),
        ...(may("payments") && { Action: (p) => h("button", { onclick: () => markRefunded(p, reload) }, "Mark refunded") }),
      },
      whenEmpty: empty("No refunds are due"),
    }));

function markRefunded({ reference, amount }, reload) {
  const submit = async () => {
    await mutate(`mutation($reference: ID!) { confirmRefund(reference: $reference) { ${userErrors} } }`, { reference });
    toast("The refund is recorded.");
    reload();
  };
  ask({ question: `Has ${formatMoney(amount)} been sent back?`, action: "Record refund", submit },
    h("p", {}, "This records the refund of ", h("code", {}, reference), ". It moves no money, and cannot be undone."));
}
