// Reads and writes times in the browser's zone, which is always shown with them.
import { h } from "./dom.js";

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const formatTime = (instant) =>
  new Date(instant).toLocaleString(undefined, {
    year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
    second: new Date(instant).getSeconds() ? "2-digit" : undefined,
  });

export const time = (instant) => h("time", { datetime: instant }, formatTime(instant));

/** Writes an instant as the value of a datetime-local input. */
export function toWallClock(instant) {
  const date = new Date(instant);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function fromWallClock(value) {
  const date = new Date(value);
  if (Number.isNaN(date.getTime())) throw new Error("Enter a date and a time.");
  if (!toWallClock(date).startsWith(value)) throw new Error(`The clocks skip this time in ${zone}.`);
  return date.toISOString();
}

/** Writes a number of seconds in its two largest units, such as "2 h 5 min". */
export function formatDuration(seconds) {
  const parts = [[seconds / 86_400, "d"], [seconds / 3600 % 24, "h"], [seconds / 60 % 60, "min"], [seconds % 60, "s"]];
  const first = parts.findIndex(([n]) => n >= 1);
  if (first < 0) return "0 s";
  return parts.slice(first, first + 2).filter(([n]) => n >= 1).map(([n, unit]) => `${Math.floor(n)} ${unit}`).join(" ");
}
