// Chooses the page from the address, such as #/sales/lunch, and draws the bar above it.
import { h, show } from "./dom.js";
import { keepToken, may, signOut, user } from "./session.js";
import { orderPage } from "./views/order.js";
import { ordersPage } from "./views/orders.js";
import { redeemPage } from "./views/redeem.js";
import { refundsPage } from "./views/refunds.js";
import { salePage } from "./views/sale.js";
import { saleFormPage } from "./views/sale-form.js";
import { salesPage } from "./views/sales.js";
import { signInPage } from "./views/sign-in.js";
import { empty, failure, loading } from "./widgets.js";

// An admin may open every page. Those with a name are in the bar.
const routes = [
  { path: "/sales", name: "Sales", roles: ["support"], page: salesPage },
  { path: "/sales/:id", roles: ["support"], page: salePage },
  { path: "/sales/:id/edit", roles: [], page: saleFormPage },
  { path: "/new-sale", roles: [], page: saleFormPage },
  { path: "/orders", name: "Orders", roles: ["support"], page: ordersPage },
  { path: "/orders/:id", roles: ["support", "payments"], page: orderPage },
  { path: "/refunds", name: "Refunds", roles: ["support", "payments"], page: refundsPage },
  { path: "/redeem", name: "Redeem", roles: ["cashier"], page: redeemPage },
];

const main = document.querySelector("main");
let leaving = new AbortController();

async function render(notice) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { path, parameters } = readAddress();
  const sections = routes.filter((route) => route.name && may(...route.roles));
  drawBar(sections, path || sections[0]?.path);
  if (sections.length === 0) {
    present(signInPage(notice));
    return;
  }

  const { route, id } = match(path || sections[0].path);
  if (!route || !may(...route.roles)) {
    present(empty(route ? "Your role cannot open this page" : "There is no such page", h("a", { href: "#" }, "Go to the start")));
    return;
  }
  show(main, loading());
  let content;
  try {
    content = await route.page({ id, parameters, signal, reload: () => render() });
  } catch (error) {
    content = failure(error, () => render());
  }
  if (!signal.aborted) present(content);
}

/** Moves a link's token out of the address bar and the history. */
function readAddress() {
  const [path, search] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(search);
  if (parameters.has("token")) {
    keepToken(parameters.get("token"));
    history.replaceState(null, "", `#${path}`);
  }
  return { path, parameters };
}

function match(path) {
  for (const route of routes) {
    const found = path.match(`^${route.path.replace(":id", "([\\w-]+)")}$`);
    if (found) return { route, id: found[1] };
  }
  return {};
}

function drawBar(sections, path) {
  show(document.querySelector("nav"), sections.map((section) =>
    h("a", { href: `#${section.path}`, "aria-current": path.startsWith(section.path) && "page" }, section.name)));
  const who = sections.length > 0 && user();
  show(document.querySelector(".account"), who && [
    h("span", {}, `${who.id} · ${who.roles.join(", ")}`),
    h("button", { class: "quiet", onclick: () => { history.replaceState(null, "", "#"); signOut(); } }, "Sign out"),
  ]);
}

/** Shows a page, and starts the keyboard and screen readers at its top. */
function present(content) {
  show(main, content);
  const heading = main.querySelector("h1");
  document.title = `${heading?.textContent ?? "Console"} · voucherd`;
  (main.querySelector("[autofocus]") ?? heading)?.focus();
}

addEventListener("hashchange", () => render());
addEventListener("sessionchange", (event) => render(event.detail));
render();
