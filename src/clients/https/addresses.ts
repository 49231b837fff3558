import ipaddr from 'ipaddr.js';

// All of the public IPv6 internet. It leaves out the forms that embed an IPv4 address in low bits.
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Whether an address is public, or in a range that the operator allows. */
export function isAllowedAddress(address: string, allowedNetworks: string[]): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  const within = ([base, bits]: typeof GLOBAL_IPV6): boolean =>
    base.kind() === parsed.kind() && parsed.match(base, bits);
  if (allowedNetworks.some((range) => within(ipaddr.parseCIDR(range)))) return true;
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || within(GLOBAL_IPV6));
}

/** A name that means something else in every cluster. */
export function isClusterLocal(hostname: string): boolean {
  const name = hostname.toLowerCase().replace(/\.$/, '');
  return !name.includes('.') || /\.(svc|local|localhost)$|^kubernetes\.default(\.svc|$)/.test(name);
}

export function isInDomain(hostname: string, domain: string): boolean {
  return `.${hostname}`.toLowerCase().endsWith(`.${domain.toLowerCase()}`);
}
