// The three things that an app does in a drop. None of it depends on Node.
import { CombinedGraphQLErrors, gql } from "@apollo/client";
import { catchError, map, switchMap, timer } from "rxjs";

const SALE = gql`
  query Sale($id: ID!) {
    now
    voucher(id: $id) { id title startsAt }
  }
`;

const BUY = gql`
  mutation Buy($id: ID!, $requestId: String!) {
    purchaseVoucher(voucherId: $id, requestId: $requestId) {
      outcome
      message
      retryAfterMs
      order { id status payBy }
    }
  }
`;

const STOCK = gql`
  subscription Stock($id: ID!) {
    voucherChanged(id: $id) { id stock status }
  }
`;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Waits for the start by the server's clock, since a phone's may be minutes out. */
export async function countDown(client, id, onSecond) {
  const { data } = await client.query({ query: SALE, variables: { id }, fetchPolicy: "network-only" });
  if (!data.voucher) throw new Error(`There is no voucher "${id}".`);
  const start = performance.now() + (Date.parse(data.voucher.startsAt) - Date.parse(data.now));
  for (let left; (left = start - performance.now()) > 0; ) {
    onSecond(Math.ceil(left / 1000));
    await sleep(Math.ceil(left % 1000) + 1);
  }
}

/**
 * Buys one unit, and returns the final answer. Every attempt has the same
 * requestId, so one that follows a lost reply gets the order that was already made.
 */
export async function buy(client, id, requestId, onRetry) {
  for (let attempt = 1; ; attempt++) {
    let answer;
    const call = new AbortController();
    const patience = setTimeout(() => call.abort(), 15_000);
    try {
      const context = { fetchOptions: { signal: call.signal } };
      answer = (await client.mutate({ mutation: BUY, variables: { id, requestId }, context })).data.purchaseVoucher;
    } catch (error) {
      answer = { outcome: "NO_ANSWER", retryAfterMs: retryAfter(error) };
    } finally {
      clearTimeout(patience);
    }
    if (answer.retryAfterMs == null) return answer;
    if (attempt === 20) throw new Error("There is no final answer yet. Ask again later with the same requestId.");
    onRetry(answer);
    await sleep(answer.retryAfterMs);
  }
}

/** Returns an Observable of the voucher. If the server has no room, it subscribes again when told to. */
export function liveStock(client, id) {
  return client.subscribe({ query: STOCK, variables: { id } }).pipe(
    map(({ data, error }) => {
      if (error) throw error;
      return data.voucherChanged;
    }),
    catchError((error) => timer(retryAfter(error)).pipe(switchMap(() => liveStock(client, id)))),
  );
}

/** Returns how long to wait after an error, or throws one that waiting will not cure. */
function retryAfter(error) {
  const errors = CombinedGraphQLErrors.is(error) ? error.errors : errorsIn(error.bodyText);
  if (!errors) return 500 + Math.random() * 1500; // the network or a proxy failed
  const wait = errors[0].extensions?.retryAfterMs;
  if (wait == null) throw new Error(errors[0].message);
  return wait;
}

/** Apollo leaves the body of a 4xx or 5xx unread if it is plain JSON. */
function errorsIn(bodyText) {
  try {
    return JSON.parse(bodyText).errors;
  } catch {
    return undefined;
  }
}
