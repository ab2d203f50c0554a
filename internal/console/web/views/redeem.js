import { mutate, newID, query, userErrors } from "../api.js";
import { h, show } from "../dom.js";
import { field, form } from "../forms.js";
import { formatMoney } from "../numbers.js";
import { user } from "../session.js";
import { time } from "../time.js";
import { facts, title, words } from "../widgets.js";

const checkFields = "redeemable orderStatus redeemedAt redeemedBy faceValue { amount currency } voucher { title description }";
const checkCode = `query($code: String!) { checkCode(code: $code) { ${checkFields} } }`;
const redeemCode = `mutation($code: String!, $requestId: String!) {
  redeemCode(code: $code, requestId: $requestId) { check { ${checkFields} } ${userErrors} }
}`;

export function redeemPage() {
  const result = h("div", { "aria-live": "polite" });
  const entry = form({ class: "card stack", oninput: () => show(result) }, check,
    field("Code", { name: "code", required: true, autofocus: true, autocapitalize: "characters", spellcheck: "false", hint: "Letter case, spaces and dashes do not matter." }),
    h("button", {}, "Check"));
  const input = entry.elements.code;

  async function check() {
    const code = input.value;
    show(result);
    const found = (await query(checkCode, { code })).checkCode;
    if (input.value !== code) return; // the answer would be taken for the new code's
    if (!found?.redeemable) {
      conclude("bad", refusal(found), found);
      return;
    }
    const requestId = newID(); // kept for each press, so that a lost reply is not "already redeemed"
    show(result, form({ class: "card stack", onkeydown: startNextCode }, () => redeem(code, requestId),
      summary("info", "Valid, and not yet used", found), h("button", { class: "primary" }, "Redeem")));
    result.querySelector("button").focus();
  }

  /** Sends typing back to the field, or the Enter that ends the next code would redeem this one. */
  function startNextCode({ key, ctrlKey, metaKey }) {
    const pasting = (ctrlKey || metaKey) && key.toLowerCase() === "v";
    if (pasting || (/^\S$/u.test(key) && !ctrlKey && !metaKey)) selectCode();
  }

  async function redeem(code, requestId) {
    try {
      conclude("good", "Redeemed", (await mutate(redeemCode, { code, requestId })).check);
    } catch (error) {
      if (!error.payload) throw error;
      conclude("bad", refusal(error.payload.check), error.payload.check);
    }
  }

  function conclude(tone, verdict, found) {
    show(result, h("div", { class: "card stack" }, summary(tone, verdict, found)));
    selectCode();
  }

  /** Leaves the code selected, so that typing or scanning the next replaces it. */
  function selectCode() {
    input.focus();
    input.select();
  }

  const { shop } = user();
  return h("div", { class: "stack narrow till" }, title("Redeem a code"), shop && h("p", { class: "muted" }, `Shop ${shop}`), entry, result);
}

function refusal(found) {
  if (!found) return "No such code in this shop";
  if (found.orderStatus === "REDEEMED") return "Already used";
  if (found.orderStatus === "PAID") return found.redeemable ? "Not redeemed: check it again" : "Past its last day";
  return `Not valid: ${words(found.orderStatus).toLowerCase()}`;
}

const summary = (tone, verdict, found) => [
  h("h2", { class: `verdict ${tone}` }, verdict),
  found && h("p", {}, h("strong", {}, found.voucher.title)),
  found?.voucher.description && h("p", { class: "prose muted" }, found.voucher.description),
  found?.faceValue && facts(["Worth", formatMoney(found.faceValue)]),
  found?.redeemedAt && facts(["Used", time(found.redeemedAt)], ["Cashier", found.redeemedBy]),
];
