import { query } from "../api.js";
import { h } from "../dom.js";
import { field, form, parseField } from "../forms.js";
import { keepToken, token, userOf } from "../session.js";
import { title } from "../widgets.js";

export function signInPage(notice) {
  const reason = notice || (token() && "The link's token is not a staff token.");
  return h("div", { class: "card narrow" }, form({}, signIn,
    title("Sign in"),
    reason && h("p", { class: "notice warn", role: "alert" }, reason),
    field("Staff token", { name: "token", type: "password", required: true, autofocus: true, hint: "It is kept until this tab closes." }),
    h("button", { class: "primary" }, "Sign in"),
    h("small", {}, "To make one: ", h("code", {}, "voucherd token --user NAME --role admin"))));
}

async function signIn(fields) {
  const staffToken = parseField(fields, "token", (typed) => {
    const text = typed.replace(/^\s*Bearer\s/i, "").replace(/[\s"']/g, "");
    const user = /^[\w.-]+$/.test(text) && userOf(text);
    if (!user) throw new Error("This is not a token. A token is three parts joined by dots.");
    if (user.roles.length === 0) throw new Error("This token has no staff role: admin, support, cashier or payments.");
    return text;
  });
  await query("{ __typename }", {}, staffToken);
  keepToken(staffToken);
  dispatchEvent(new CustomEvent("sessionchange"));
}
