// Reads and writes counts and money. Amounts stay strings of digits, so none is rounded.
import { minorDigits } from "./currencies.js";

const localMark = (1.5).toLocaleString(undefined, { numberingSystem: "latn" })[1];

export const formatCount = (n) => n.toLocaleString();

export function formatMoney(money) {
  const digits = minorDigits[money.currency];
  return new Intl.NumberFormat(undefined, {
    style: "currency", currency: money.currency, minimumFractionDigits: digits, maximumFractionDigits: digits,
  }).format(decimal(money, "."));
}

/** Writes an amount in major units, as parseMoney reads it. */
export function decimal({ amount, currency }, mark = localMark) {
  const digits = minorDigits[currency];
  const text = String(amount).padStart(digits + 1, "0");
  return digits ? text.slice(0, -digits) + mark + text.slice(-digits) : text;
}

export function parseCount(typed) {
  const digits = ungroup(typed.normalize("NFKC").trim());
  if (!digits || Number(digits) >= 2 ** 31) throw new Error("Enter a whole number, such as 500.");
  return Number(digits);
}

export function parseCurrency(typed) {
  const code = typed.normalize("NFKC").trim().toUpperCase();
  if (!Object.hasOwn(minorDigits, code)) throw new Error("Enter a code such as USD.");
  return code;
}

/** Reads "19.99", "19,99", "$1,299" or "1 299,00 EUR", and throws where it would have to guess. */
export function parseMoney(typed, currency, usualMark = localMark) {
  const digits = minorDigits[currency];
  const text = withoutSign(typed, currency);
  let [, whole, mark, fraction] = text.match(/^(.*)([.,])(\d*)$/) ?? [text, text, "", ""];

  if (fraction.length === 3 && (ungroup(text) || (digits >= 3 && /^[1-9]\d*$/.test(whole)))) {
    // "1,250" may be one and a quarter, or more than a thousand.
    const lone = /^\d+$/.test(whole);
    if (lone && digits > 0 && (mark === usualMark) !== (digits >= 3)) {
      const grouped = whole + fraction;
      throw new Error(digits >= 3
        ? `“${text}” is ambiguous: enter ${grouped} or ${whole}${usualMark}${fraction}.`
        : `${currency} has ${digits} decimals. For a whole amount, enter ${grouped}.`);
    }
    if (!lone || digits < 3) [whole, mark, fraction] = [text, "", ""];
  }
  const units = ungroup(whole || (fraction && "0"));
  if (!units || (mark && whole.includes(mark))) throw new Error(`Enter an amount in ${currency}, such as ${decimal({ amount: 1990, currency }, usualMark)}.`);
  // Three or more zeros are likelier to be a group, as in "1000.000" or "1,0000", than spare decimals.
  if (/[1-9]/.test(fraction.slice(digits)) || fraction.length > Math.max(2, digits)) throw new Error(`${currency} has ${digits || "no"} decimals.`);
  const amount = Number(units + fraction.slice(0, digits).padEnd(digits, "0"));
  if (!Number.isSafeInteger(amount)) throw new Error("This amount is too large.");
  return { amount, currency };
}

/** Drops the currency's own code or symbol. Another currency's is left, to be refused. */
function withoutSign(typed, currency) {
  const text = typed.normalize("NFKC").replaceAll("。", ".").trim().toUpperCase();
  const symbols = ["symbol", "narrowSymbol"].map((currencyDisplay) =>
    new Intl.NumberFormat(undefined, { style: "currency", currency, currencyDisplay })
      .formatToParts(1).find((part) => part.type === "currency").value.normalize("NFKC").toUpperCase());
  for (const sign of [currency, ...symbols]) {
    if (text.startsWith(sign)) return text.slice(sign.length).trim();
    // The kyat's symbol is K, but "10k" means ten thousand.
    if (text.endsWith(sign) && sign !== "K") return text.slice(0, -sign.length).trim();
  }
  return text;
}

/** Returns the digits of a whole number, which may be grouped in thousands or lakhs, or else null. */
function ungroup(text) {
  return /^(\d+|[1-9]\d{0,2}([ ,.'’])(\d{2,3}\2)*\d{3})$/.test(text) ? text.replace(/\D/g, "") : null;
}
