// What one page has seen of a sale: its stock over time, and its orders in each second.

const keepMs = 300_000;
// The server sends a change within this time, even to thousands of subscribers.
const roundMs = 500;

export class SaleHistory {
  /** Each has stock and taken, which changed between the times from and at. */
  samples = [];
  /** Maps a whole second to the orders in it. */
  orders = new Map();
  peak = 0;

  record({ stock, totalStock }, afterGap, at = Date.now()) {
    const last = this.samples.at(-1);
    const taken = totalStock - stock;
    const from = Math.min(at - 1, Math.max(last?.at ?? at, afterGap ? 0 : at - roundMs));
    if (taken > last?.taken) this.#spread(taken - last.taken, from, at);
    this.samples.push({ from, at, stock, taken });
    while (this.samples[1]?.at < at - keepMs) this.samples.shift();
    for (const second of this.orders.keys()) {
      if (second * 1000 < at - keepMs) this.orders.delete(second);
    }
  }

  #spread(count, from, to) {
    for (let second = Math.floor(Math.max(from, to - keepMs) / 1000); second * 1000 < to; second++) {
      const overlap = Math.min(to, (second + 1) * 1000) - Math.max(from, second * 1000);
      const total = (this.orders.get(second) ?? 0) + (count * overlap) / (to - from);
      this.orders.set(second, total);
      this.peak = Math.max(this.peak, Math.round(total));
    }
  }

  /** The orders in the last second that the server has reported in full. */
  rate(now) {
    return Math.round(this.orders.get(Math.floor((now - roundMs) / 1000) - 1) ?? 0);
  }

  /** The period to draw, which grows from twenty seconds to all that is kept. */
  period(now) {
    const from = Math.max(this.samples[0].at, now - keepMs);
    return { from, to: Math.max(now, from + 20_000) };
  }
}
