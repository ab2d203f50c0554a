// Follows a voucher over a WebSocket. While it has none it polls, so that staff
// can still watch when the crowd has taken every subscription.
import { endpoint, query } from "./api.js";
import { token } from "./session.js";

const pollEvery = 1000;
const reconnectAfter = 3000;

/**
 * Calls onVoucher(voucher, afterGap) with each value until the signal aborts, and
 * onState with "live", "polling" or "offline".
 */
export function follow({ id, fields, signal, onVoucher, onState }) {
  let live = false;
  let heardAt = 0;

  function connect() {
    if (signal.aborted) return;
    const socket = new WebSocket(endpoint.replace(/^http/, "ws"), "graphql-transport-ws");
    const send = (message) => socket.send(JSON.stringify(message));
    const hangUp = () => socket.close();
    signal.addEventListener("abort", hangUp);
    socket.onopen = () => send({ type: "connection_init", payload: { Authorization: `Bearer ${token()}` } });
    socket.onmessage = ({ data }) => {
      const { type, payload } = JSON.parse(data);
      if (type === "connection_ack") {
        const text = `subscription($id: ID!) { voucherChanged(id: $id) { ${fields} } }`;
        send({ type: "subscribe", id: "1", payload: { query: text, variables: { id } } });
      } else if (type === "next" && payload.data) {
        onVoucher(payload.data.voucherChanged, !live);
        onState("live");
        live = true;
        heardAt = performance.now();
      } else {
        hangUp();
      }
    };
    socket.onclose = () => {
      live = false;
      signal.removeEventListener("abort", hangUp);
      setTimeout(connect, reconnectAfter);
    };
  }

  // A quiet socket may mean a quiet sale, a dead network or a database outage, so it is checked too.
  async function poll() {
    if (signal.aborted) return;
    if (!live || performance.now() - heardAt > 5 * pollEvery) {
      try {
        const { voucher } = await query(`query($id: ID!) { voucher(id: $id) { ${fields} } }`, { id });
        if (!live && voucher) onVoucher(voucher, true);
        onState(live ? "live" : "polling");
        heardAt = performance.now();
      } catch {
        onState("offline");
      }
    }
    setTimeout(poll, pollEvery);
  }

  connect();
  setTimeout(poll, pollEvery);
}
