// What a token may do. The server decides; this only spares the reader a refusal.

const roles = ["read", "write", "admin"];

/**
 * Says why a token may not have workers run a project's code in a role, or nothing if it may.
 * @param {api.Token} token
 * @param {string} project
 * @param {api.Role} role
 */
export function whyNotRun(token, project, role) {
  const held = token.grants.filter((grant) => grant.project === project || grant.project === "*");
  const allowed = held.some((grant) => roles.indexOf(grant.role) >= roles.indexOf(role)) && held.some((grant) => grant.run);
  return allowed ? undefined : `Your token lacks the grant ${project}=${role}+run.`;
}

/** @param {api.Token} token */
export const isAdmin = (token) => token.grants.some((grant) => grant.role === "admin");

/** @param {api.Token} token */
export const grantsText = (token) => token.grants.map((grant) => `${grant.project}=${grant.role}${grant.run ? "+run" : ""}`).join(", ");
