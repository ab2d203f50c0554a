// Calls the GraphQL API.
import { signOut, token } from "./session.js";

export const endpoint = new URL("graphql", location.href).href;

/** A Refusal lists problems, each with a message and perhaps the path to a field. */
export class Refusal extends Error {
  constructor(problems, payload) {
    super(problems.map((problem) => problem.message).join(" "));
    this.problems = problems;
    this.payload = payload;
  }
}

export async function query(text, variables, bearer = token()) {
  let answer;
  try {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${bearer}` },
      body: JSON.stringify({ query: text, variables }),
      signal: AbortSignal.timeout(15_000),
    });
    answer = await response.json();
  } catch {
    // Whatever went wrong, the user is told the same below.
  }
  const [error] = answer?.errors ?? [];
  if (error?.extensions?.code === "UNAUTHENTICATED" && bearer === token()) signOut(`You were signed out: ${error.message}.`);
  if (error) throw new Refusal(answer.errors);
  if (!answer?.data) throw new Error("The server did not answer. It is safe to try again.");
  return answer.data;
}

/** Returns a mutation's payload, or throws its userErrors. */
export async function mutate(text, variables) {
  const [payload] = Object.values(await query(text, variables));
  if (payload.userErrors.length > 0) throw new Refusal(payload.userErrors, payload);
  return payload;
}

export const userErrors = "userErrors { code message field }";

/** Makes an id to send with every attempt at one change. randomUUID would need HTTPS. */
export const newID = () => Array.from(crypto.getRandomValues(new Uint8Array(10)), (n) => n.toString(16).padStart(2, "0")).join("");
