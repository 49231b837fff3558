// What a rotation of a stack's credential replaces, issues and writes.
import { EXPIRES_AT, ISSUED, RELEASE_LABEL, type CredentialName } from '../../api/authstack/kinds.ts';
import type { CredentialFacts } from '../../api/authstack/status.schema.ts';
import { SECRET } from '../../api/builtin.ts';
import { ADOPT } from '../../api/kind.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { manifest, type Manifest, type Name } from '../../api/resource.ts';
import { parseRequest, type Holder } from '../../api/rotation.ts';
import { someOf } from '../plan.ts';
import type { InUse } from '../rotation.ts';
import { backupKey, backupsIn } from './backup.ts';
import * as secrets from './bootstrap-secrets.ts';
import { credentialsDigest } from './database-record.ts';
import { adminIn, factsOf } from './identify.ts';
import { secretNamed, type Observation } from './observation.ts';
import { ownershipIn } from './ownership.ts';
import { permissionIn } from './permission.ts';
import type { Stack } from './stack.ts';
import { FIRST_INSTANCE, textAt } from './values.ts';

const DAY_MS = 24 * 3_600_000;
const DEFAULT_DAYS = 365;
const LATEST_EXPIRY = Date.parse('9999-12-31T23:59:59Z');

/** A stack that is not served may name any Secret and any address. */
export function requireServed(seen: Observation): void {
  const { refusal } = permissionIn(seen);
  if (refusal) throw refusal;
}

/** One that is lost or refused counts too, since a rotation is what mends that. */
export function inUseIn(seen: Observation, name: CredentialName): (InUse & { value?: string }) | undefined {
  const { stack, object } = seen;
  if (!object.status?.installed || !secrets.credentialsOf(seen).includes(name)) return undefined;
  const [stored, facts] = [secrets.storedIn(seen, name), factsOf(seen, name)];
  if (!stored && !facts && !stack.bootstraps) return undefined;

  const fingerprint = stored ? secrets.fingerprintOf(stored.value) : facts?.fingerprint;
  const id = facts?.id ?? (stored ? `unknown-${fingerprint}` : 'lost');
  const isFound =
    !!facts && !secrets.issuedFactsOf(stored) && (!!facts.supplied || !ownershipIn(seen).release);
  const holder = {
    ...(fingerprint && { fingerprint }),
    ...(facts && { userId: facts.userId }),
    ...(facts?.candidates && { candidates: someOf(facts.candidates) }),
    ...(isFound && { found: id }),
  };
  return {
    id,
    holder,
    secret: `${stack.namespace}/${secrets.slotOf(stack, name).secret}`,
    issuedAt: facts?.issuedAt,
    expiresAt: facts?.expiresAt,
    // Whoever names it may have it replaced. It is still not revoked.
    found: isFound && !stack.adopts && parseRequest(object).only !== name,
    obstacle: obstacleTo(seen, name)?.facts,
    value: stored?.value,
  };
}

/** Why a credential is left for a person to remove. Its successor is revoked with the same holder, so the ID decides. */
export function reasonToSpare(
  stack: Stack,
  name: CredentialName,
  { id, holder }: { id: string; holder: Holder },
): Problem | undefined {
  const old = `The old ${secrets.NOUNS[name]}`;
  if (!/^\d+$/.test(id))
    return stall(
      'OldCredentialUnknown',
      `${old} still works. It cannot be told which token of the user ${holder.userId} it is (${holder.candidates || 'none is listed'}), so none is revoked. Remove it in Zitadel.`,
    );
  if (holder.found !== id || stack.adopts) return undefined;
  return stall(
    'AdoptionRequired',
    `${old} ${id} still works. The stack did not make it, so it is not revoked. Remove it from the user ${holder.userId} in Zitadel, or set ${ADOPT}=true.`,
  );
}

/** Whoever else writes the Secret would put the old credential back. */
function obstacleTo(seen: Observation, name: CredentialName): Problem | undefined {
  const { stack } = seen;
  const where = secrets.describeSlot(stack, name);
  if (!allows(stack.spec.managementPolicies, 'Update'))
    return stall('InvalidSpec', `A rotation changes ${where}. Add Update to spec.managementPolicies.`);
  const { ownerReferences = [], annotations = {} } =
    secretNamed(seen, secrets.slotOf(stack, name).secret)?.metadata ?? {};
  const [owner] = ownerReferences;
  const byHelm = (annotations['meta.helm.sh/release-name'] ?? annotations['helm.sh/hook']) && 'Helm';
  const writer = owner ? `${owner.kind} ${owner.name}` : byHelm;
  if (!writer) return undefined;
  return stall(
    'Conflict',
    `${where} is written by ${writer}, which would put the old ${secrets.NOUNS[name]} back. Replace it at its source.`,
  );
}

/** To the millisecond, by which the new one is found if the reply is lost. */
export function nextExpiryOf(seen: Observation, name: CredentialName, days?: number): string {
  const { issuedAt = '', expiresAt = '' } = factsOf(seen, name) ?? {};
  const lastedMs = Date.parse(expiresAt) - Date.parse(issuedAt);
  const lifetimeMs = days || !(lastedMs > 0) ? (days ?? DEFAULT_DAYS) * DAY_MS : lastedMs;
  return new Date(Math.min(seen.now + lifetimeMs, LATEST_EXPIRY - (seen.now % DAY_MS))).toISOString();
}

/** The old one's user. If that was never seen to work, the admin, or the login client that the install named. */
export function userFor(seen: Observation, name: CredentialName, holder: Holder): string {
  if (holder.userId) return holder.userId;
  const admin = adminIn(seen);
  const username =
    textAt(seen.values, `${FIRST_INSTANCE}.Org.LoginClient.Machine.Username`) ?? 'login-client';
  const userId = name === 'loginPat' ? seen.machineNamed(admin, username) : seen.userOf(admin);
  if (userId) return userId;
  throw stall(
    'UserMissing',
    `The admin's organization has no machine user ${username}. Put a PAT of an IAM_LOGIN_CLIENT into ${secrets.describeSlot(seen.stack, name)}.`,
  );
}

/** The Secret with the new credential. What is known of it goes into the same write. */
export function secretWith(
  seen: Observation,
  name: CredentialName,
  value: string,
  facts: Omit<CredentialFacts, 'fingerprint'>,
): Manifest {
  const { namespace, release, bootstraps } = seen.stack;
  const { secret, key } = secrets.slotOf(seen.stack, name);
  const noted = { ...facts, fingerprint: secrets.fingerprintOf(value), instance: credentialsDigest(seen) };
  const annotations = {
    [ISSUED]: JSON.stringify(noted),
    [EXPIRES_AT]: facts.expiresAt ?? '',
    [secrets.LAST_APPLIED]: '',
  };
  // A lost one comes back as the setup made it, so that deleteData finds it.
  const marks = { ...secrets.MADE_BY_SETUP, [RELEASE_LABEL]: release };
  const found = secretNamed(seen, secret);
  const isMarked = found ? found.metadata.labels?.[RELEASE_LABEL] === release : bootstraps;
  const metadata = { name: secret, namespace, annotations, labels: isMarked ? marks : undefined };
  return manifest(SECRET, metadata, { data: { [key]: Buffer.from(value).toString('base64') } });
}

/** For the copies that hold the old credential, which would otherwise come back with its database. */
export function patchesForCopies(
  seen: Observation,
  name: CredentialName,
  old: Holder,
  { value, expiresAt }: { value: string; expiresAt?: string },
): { copy: Name; patch: object }[] {
  const { secret, key } = secrets.slotOf(seen.stack, name);
  const entry = backupKey(secret, key);
  const patch = {
    data: { [entry]: Buffer.from(value).toString('base64') },
    ...(name === 'adminPat' && { metadata: { annotations: { [EXPIRES_AT]: expiresAt } } }),
  };
  return backupsIn(seen)
    .filter((copy) => secrets.fingerprintOf(seen.valueIn(copy, entry) ?? '') === old.fingerprint)
    .map(({ metadata }) => ({ copy: metadata, patch }));
}
