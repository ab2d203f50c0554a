import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";

/** Returns a client that sends subscriptions over a WebSocket and all else by POST. */
export function connect({ url, token }) {
  const authorization = { Authorization: `Bearer ${token}` };
  const socket = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: authorization,
    // Keep trying through a deploy or a tunnel. The jitter keeps a crowd from returning as one.
    shouldRetry: () => true,
    retryAttempts: Infinity,
    retryWait: (tries) => new Promise((resolve) => setTimeout(resolve, Math.min(30_000, 1000 * 2 ** tries) * (0.5 + Math.random()))),
  });
  const link = ApolloLink.split(
    (operation) => operation.operationType === "subscription",
    new GraphQLWsLink(socket),
    new HttpLink({ uri: url, headers: authorization }),
  );
  return new ApolloClient({ link, cache: new InMemoryCache() });
}
