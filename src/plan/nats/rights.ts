// What a user may do: checked, and spelled for a JWT and back.
import ipaddr from 'ipaddr.js';
import {
  NO_NATS_LIMITS,
  type PermissionsClaim,
  type RightsClaim,
  type ScopedKey,
} from '../../api/nats/claims.ts';
import type { Permissions, Rights, Scope } from '../../api/nats/rights-schema.ts';
import { stall } from '../../api/problem.ts';
import { normalForm } from './compare.ts';
import { bytesOf, checkLimits, checkSize, invalid } from './limits.ts';
import { fitsInt64 } from './rules.ts';
import { only, unlessEmpty } from './spelling.ts';
import { subjectFault } from './subjects.ts';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):[0-5]\d:[0-5]\d$/;
const PLACEHOLDER = /\{\{(account-)?(name\(\)|subject\(\)|tag\([^\s.(){}]+\))\}\}/g;
const MOST_SCOPE_BYTES = 20_000;

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'Local' || Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const isNetwork = (cidr: string): boolean =>
  ipaddr.IPv6.isValidCIDR(cidr) || ipaddr.IPv4.isValidCIDRFourPartDecimal(cidr);

/** With a placeholder that it does not know, the server refuses every user of the key. */
function templateFault(subject: string): string | undefined {
  return /\{\{|\}\}/.test(subject.replace(PLACEHOLDER, 'x'))
    ? `the subject "${subject}" has an unknown placeholder`
    : subjectFault(subject);
}

export function checkPermissions(field: string, permissions: Permissions = {}, faultIn = subjectFault): void {
  for (const verb of ['pub', 'sub'] as const) {
    const { allow = [], deny = [] } = permissions[verb] ?? {};
    for (const entry of [...allow, ...deny]) {
      const fault = faultIn(verb === 'sub' ? entry.replace(/ \S+$/, '') : entry);
      if (fault) throw invalid(`${field}.${verb}`, fault);
    }
  }
  if (![permissions.resp?.max, permissions.resp?.ttl].every(fitsInt64))
    throw invalid(`${field}.resp`, 'a number is too large');
}

/** The server would only refuse the connection, without saying why. */
export function checkRights(rights: Rights, under = '', faultIn = subjectFault): void {
  checkLimits({ [`${under}natsLimits`]: rights.natsLimits });
  checkPermissions(`${under}permissions`, rights.permissions, faultIn);
  const { src = [], times = [], timesLocation } = rights.userLimits ?? {};
  const network = src.find((cidr) => !isNetwork(cidr));
  if (network !== undefined)
    throw invalid(`${under}userLimits.src`, `"${network}" is no network such as 10.0.0.0/8`);
  if (!times.every(({ start = '', end = '' }) => TIME_OF_DAY.test(start) && TIME_OF_DAY.test(end)))
    throw invalid(`${under}userLimits.times`, 'each needs a start and an end as HH:MM:SS');
  if (timesLocation && !isTimeZone(timesLocation))
    throw invalid(`${under}userLimits.timesLocation`, `"${timesLocation}" is no time zone`);
}

export function checkScope(scope: Scope): void {
  checkSize({ scope });
  if (bytesOf(scope) > MOST_SCOPE_BYTES)
    throw stall('LimitExceeded', `spec.scope has more than ${MOST_SCOPE_BYTES} bytes. Shorten it.`);
  checkRights(scope.template ?? {}, 'scope.template.', (subject = '') => templateFault(subject));
}

export const permissionsClaimOf = ({ pub, sub, resp }: Permissions = {}): PermissionsClaim => ({
  pub,
  sub,
  resp: resp && { max: resp.max ?? 0, ttl: resp.ttl ?? 0 },
});

export const rightsClaimOf = ({
  permissions,
  userLimits,
  natsLimits,
  ...rights
}: Rights = {}): RightsClaim => ({
  ...permissionsClaimOf(permissions),
  src: userLimits?.src,
  times: userLimits?.times,
  times_location: userLimits?.timesLocation,
  bearer_token: rights.bearerToken || undefined,
  allowed_connection_types: unlessEmpty(rights.allowedConnectionTypes),
  ...NO_NATS_LIMITS,
  ...natsLimits,
});

export const scopedKeyOf = (key: string, { role, description, template }: Scope): ScopedKey => ({
  kind: 'user_scope',
  key,
  role,
  description,
  template: rightsClaimOf(template),
});

export const shownPermissions = (claim?: PermissionsClaim): Permissions | undefined =>
  normalForm(only(claim ?? {}, ['pub', 'sub', 'resp'])) as Permissions | undefined;

export function shownScope({ role, description, template = {} }: ScopedKey): Scope {
  const { src, times, times_location: timesLocation, subs = -1, data = -1, payload = -1 } = template;
  const { bearer_token: bearerToken, allowed_connection_types: allowedConnectionTypes } = template;
  const userLimits = { src: typeof src === 'string' ? [src] : src, times, timesLocation };
  const rights = normalForm({ userLimits, bearerToken, allowedConnectionTypes }) as Rights | undefined;
  return {
    role: role || undefined,
    description: description || undefined,
    template: { ...rights, permissions: shownPermissions(template), natsLimits: { subs, data, payload } },
  };
}
