import { mutate, newID, query, userErrors } from "../api.js";
import { minorDigits } from "../currencies.js";
import { h } from "../dom.js";
import { field, form, parseField } from "../forms.js";
import { decimal, formatMoney, parseCount, parseCurrency, parseMoney } from "../numbers.js";
import { formatTime, fromWallClock, toWallClock, zone } from "../time.js";
import { card, title, toast } from "../widgets.js";
import { noSuchSale, voucherFields } from "./sale.js";

const create = `mutation($input: CreateVoucherInput!) { createVoucher(input: $input) { voucher { id } ${userErrors} } }`;
const update = `mutation($id: ID!, $input: UpdateVoucherInput!) { updateVoucher(id: $id, input: $input) { voucher { id } ${userErrors} } }`;

/** Creates a sale, or edits the one with the id. */
export async function saleFormPage({ id }) {
  const v = id
    ? (await query(`query($id: ID!) { voucher(id: $id) { ${voucherFields} } }`, { id })).voucher
    : { perUserLimit: 1, paymentWindowSeconds: 900 };
  if (!v) return noSuchSale();
  const madeUpID = newID(); // so that sending the form twice makes one sale

  async function submit(fields) {
    const input = readInput(fields);
    const { voucher } = id
      ? await mutate(update, { id, input: changes(asOpened, input) })
      : await mutate(create, { input: { ...input, id: input.id ?? madeUpID } });
    toast(id ? "The changes are saved." : "The sale is created.");
    location.hash = `#/sales/${voucher.id}`;
  }

  const money = (label, name, hint) =>
    h("div", { class: "amount" },
      field(label, {
        name, hint, value: v[name] && decimal(v[name]), inputmode: "decimal",
        preview: () => formatMoney(readMoney(element.elements, name)),
      }),
      field("Currency", { name: `${name}Currency`, value: v[name]?.currency, list: "currencies" }));
  const instant = (label, name, hint, required) =>
    field(label, {
      name, hint, required, type: "datetime-local", step: v[name] && new Date(v[name]).getSeconds() ? 1 : null,
      max: "9999-12-31T23:59", // or the year takes six digits, and swallows the hour typed after it
      value: v[name] && toWallClock(v[name]), preview: (value) => formatTime(fromWallClock(value)),
    });
  const pair = (...children) => h("div", { class: "pair" }, children);

  const element = form({ class: "stack medium" }, submit,
    title(id ? "Edit sale" : "New sale"),
    id && h("p", { class: "muted" }, "Orders already made keep their terms."),
    card("Offer",
      field("Title", { name: "title", value: v.title, required: true, autofocus: true }),
      field("Description", { name: "description", tag: "textarea", rows: 2 }, v.description),
      pair(money("Price", "price", "Leave empty if it is free."), money("Face value", "faceValue", "What it is worth in the shop.")),
      h("datalist", { id: "currencies" }, Object.keys(minorDigits).map((code) => h("option", { value: code }))),
      !id && pair(
        field("Id", { name: "id", hint: "What apps call it. Made up if left empty.", autocapitalize: "off" }),
        field("Shop", { name: "shopId", hint: "Whose cashiers can redeem it.", autocapitalize: "off" }))),
    card("Limits", pair(
      !id && field("Units", { name: "totalStock", inputmode: "numeric", required: true }),
      field("Per buyer", { name: "perUserLimit", value: v.perUserLimit, inputmode: "numeric", required: true }),
      field("Minutes to pay", {
        name: "paymentWindowSeconds", value: v.paymentWindowSeconds && +(v.paymentWindowSeconds / 60).toFixed(2),
        inputmode: "decimal", hint: "If empty, unpaid orders never expire.",
      }))),
    card(`Times, in ${zone}`, pair(
      instant("Starts", "startsAt", id ? "" : "If empty, at once.", Boolean(id)),
      instant("Ends", "endsAt", "If empty, never."),
      instant("Codes valid until", "redeemableUntil", "If empty, for ever."))),
    h("div", { class: "row" },
      h("button", { class: "primary" }, id ? "Save changes" : "Create sale"),
      h("a", { class: "button", href: id ? `#/sales/${id}` : "#/sales" }, "Go back")));
  const asOpened = id && readInput(element.elements);
  return element;
}

const parsers = {
  id: String, title: String, description: String, shopId: String,
  totalStock: parseCount, perUserLimit: parseCount, paymentWindowSeconds: parseMinutes,
  startsAt: fromWallClock, endsAt: fromWallClock, redeemableUntil: fromWallClock,
};

/** Reads the fields that the form has. An empty one is null, unless it is required. */
function readInput(fields) {
  const input = { price: readMoney(fields, "price"), faceValue: readMoney(fields, "faceValue") };
  for (const [name, parse] of Object.entries(parsers)) {
    const control = fields.namedItem(name);
    if (control) input[name] = control.required || control.value.trim() ? parseField(fields, name, parse) : null;
  }
  return input;
}

/** A face value with no currency takes the price's. */
function readMoney(fields, name) {
  if (!fields[name].value.trim()) return null;
  const currency = parseField(fields, `${name}Currency`, (typed) => parseCurrency(typed.trim() || fields.priceCurrency.value));
  return parseField(fields, name, (typed) => parseMoney(typed, currency));
}

function parseMinutes(typed) {
  const text = typed.normalize("NFKC").trim();
  return /^\d{1,8}([.,]\d{1,2})?$/.test(text) ? Math.round(60 * text.replace(",", ".")) : 60 * parseCount(text);
}

/** Keeps only what was edited, so that a colleague's edit to another field stands. */
const changes = (before, after) =>
  Object.fromEntries(Object.entries(after).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])));
