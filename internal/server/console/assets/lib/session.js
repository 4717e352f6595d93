// The half of a session that, unlike its cookie, the browser gives to no other port of the host.

const name = "corbel-session-key";
const fresh = crypto.getRandomValues(new Uint32Array(4)).join("-");

export function sessionKey() {
  try {
    const key = localStorage.getItem(name);
    if (key) return key;
    localStorage.setItem(name, fresh);
  } catch {
    // Storage is turned off, so a session lasts as long as the page.
  }
  return fresh;
}
