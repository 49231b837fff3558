const LOOPBACK = /^(127(\.\d{1,3}){3}|\[?::1]?|(.+\.)?localhost)$/;
// Not SERVICE.NAMESPACE, which looks like any public name. A label that starts with a digit may be an address.
const SERVICE = /^([a-z][a-z0-9-]*|.+\.svc(\.cluster\.local)?)$/;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host.toLowerCase());

/** Loopback or a Service's name: the only hosts that get a credential in plaintext unasked. `host` has no port. */
export function isLocalHost(host: string): boolean {
  const name = host.toLowerCase();
  // With a final dot, a single label is a top-level domain.
  const bare = /\..+\.$/.test(name) ? name.slice(0, -1) : name;
  return LOOPBACK.test(bare) || SERVICE.test(bare);
}
