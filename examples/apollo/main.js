// Counts down to a sale, buys a unit, and shows the stock until Ctrl-C or until it is sold out.
import { randomUUID } from "node:crypto";
import { lastValueFrom, takeWhile, tap } from "rxjs";
import { connect } from "./client.js";
import { buy, countDown, liveStock } from "./sale.js";

const [id = "demo", url = "http://127.0.0.1:8081/graphql"] = process.argv.slice(2);
const token = process.env.TOKEN;
if (!token) {
  console.error("Usage: TOKEN=<a buyer's token> node main.js [voucher id] [URL]");
  process.exit(2);
}
const client = connect({ url, token });

const watch = () =>
  lastValueFrom(liveStock(client, id).pipe(
    tap(({ stock, status }) => console.log(`${stock} left, ${status}`)),
    takeWhile(({ status }) => status !== "SOLD_OUT" && status !== "ENDED", true),
  ));

async function shop() {
  await countDown(client, id, (seconds) => console.log(`Starts in ${seconds} s`));
  // An app makes this when the button is pressed, and stores it until it has a final answer.
  const requestId = randomUUID();
  const { outcome, message, order } = await buy(client, id, requestId, (answer) =>
    console.log(`${answer.outcome}: trying again in ${Math.round(answer.retryAfterMs)} ms`));
  console.log(`${outcome}: ${message}${order ? ` Order ${order.id}` : ""}`);
}

try {
  await Promise.all([watch(), shop()]);
} catch (error) {
  console.error(error.cause?.message ? `${url}: ${error.cause.message}` : error.message);
  process.exit(1);
}
