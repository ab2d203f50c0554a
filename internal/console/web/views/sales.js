import { query } from "../api.js";
import { h } from "../dom.js";
import { formatCount, formatMoney } from "../numbers.js";
import { may } from "../session.js";
import { time } from "../time.js";
import { badge, empty, heading, pagedTable, pageInfo, title } from "../widgets.js";

const list = `query($after: String) {
  vouchers(first: 50, after: $after) {
    nodes { id title status stock totalStock startsAt rehearsal price { amount currency } }
    ${pageInfo}
  }
}`;

export const salesPage = () =>
  h("div", { class: "stack" },
    heading(title("Sales"), may() && h("a", { class: "button primary", href: "#/new-sale" }, "New sale")),
    pagedTable({
      read: async (after) => (await query(list, { after })).vouchers,
      columns: {
        Sale: (v) => [h("a", { href: `#/sales/${v.id}` }, v.title), h("small", {}, v.id, v.rehearsal && " · rehearsal")],
        Status: (v) => badge(v.status),
        "Units left": (v) => [formatCount(v.stock), h("span", { class: "muted" }, ` of ${formatCount(v.totalStock)}`)],
        Price: (v) => (v.price ? formatMoney(v.price) : "Free"),
        Starts: (v) => time(v.startsAt),
      },
      whenEmpty: empty("No sales yet", may() ? "Create one with New sale." : "An admin can create one."),
    }));
