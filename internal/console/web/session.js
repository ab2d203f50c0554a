// Keeps the token until the tab closes. Its claims only decide what is offered:
// the server checks every call.

const key = "voucherd:token";
const staffRoles = ["admin", "support", "cashier", "payments"];

export const token = () => sessionStorage.getItem(key);

export const keepToken = (text) => sessionStorage.setItem(key, text);

/** Forgets the token, and has the page show the sign-in form with the reason. */
export function signOut(reason = "") {
  sessionStorage.removeItem(key);
  dispatchEvent(new CustomEvent("sessionchange", { detail: reason }));
}

/** Returns who a token says that it is for, or null if it is not a JWT. */
export function userOf(text) {
  try {
    const payload = atob(text.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const claims = JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (c) => c.charCodeAt(0))));
    const named = [claims.voucherd_roles ?? []].flat().map((role) => role.trim().toLowerCase());
    return { id: claims.sub, shop: claims.voucherd_shop, roles: staffRoles.filter((role) => named.includes(role)) };
  } catch {
    return null;
  }
}

export const user = () => userOf(token());

/** Reports whether the user is an admin or has any of the roles. */
export const may = (...roles) => user()?.roles.some((role) => role === "admin" || roles.includes(role)) ?? false;
