// Keeps a stack from what another uses, or has left behind.
import { AUTH_STACK, RELEASE_LABEL } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { stall } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { ADOPT_HINT } from '../../src/plan/authstack/ownership.ts';
import { homeClaimsOf, newClaimsOf, stackOf, usesPat } from '../../src/plan/authstack/stack.ts';
import { storedLedger } from './ledger.ts';
import { installationAt, type Installation } from './sites.ts';

async function checkUnclaimed(
  kube: TrackedKube,
  object: AuthStack,
  site: Site,
  claims: string[],
): Promise<void> {
  const { metadata } = object;
  const shareable = homeClaimsOf(stackOf(object), site.cluster);
  const others = (await untracked(() => kube.list<AuthStack>(AUTH_STACK))).filter(
    (other) => other.metadata.uid !== metadata.uid,
  );
  for (const other of others) {
    const mayShare = other.metadata.namespace === metadata.namespace ? shareable : [];
    const shared = claims.find(
      (claim) => other.status?.site?.claims.includes(claim) && !mayShare.includes(claim),
    );
    if (!shared) continue;
    // Reading it is what wakes this stack when the other lets go.
    await kube.get(AUTH_STACK, other.metadata);
    throw stall(
      'Conflict',
      `${describe(AUTH_STACK, other.metadata)} already uses ${shared}. Give this stack its own spec.namespace, paths and ProviderConfig, or delete the other.`,
    );
  }
}

async function checkNotLeftByAnother(at: Installation): Promise<void> {
  const { stack, target } = at;
  const home = (await storedLedger(at))?.home ?? stack.home;
  if (home !== stack.home) {
    throw stall(
      'AdoptionRequired',
      `The database and credentials of ${stack.namespace}/${stack.release} are those of AuthStack ${home}/${stack.name}. Choose another spec.namespace, or ${ADOPT_HINT}.`,
    );
  }
  if (stack.bootstraps || !usesPat(stack)) return;
  const pat = await target.kube.get(SECRET, { name: stack.patSecret, namespace: stack.namespace });
  const { [RELEASE_LABEL]: release, 'app.kubernetes.io/managed-by': maker } = pat?.metadata.labels ?? {};
  if (!pat || maker !== 'Zitadel' || release === stack.release) return;
  throw stall(
    'AdoptionRequired',
    `${describe(SECRET, pat.metadata)} is the PAT of the release ${release}. Choose another spec.namespace, or ${ADOPT_HINT}.`,
  );
}

/** Only what the stack does not hold yet is checked. */
export async function checkNewClaims(kube: TrackedKube, object: AuthStack, site: Site): Promise<void> {
  const claims = newClaimsOf(stackOf(object), site.cluster, object.status?.site?.claims);
  if (claims.length === 0) return;
  await checkUnclaimed(kube, object, site, claims);
  const at = await installationAt(kube, object, site);
  if (!at.stack.adopts) await checkNotLeftByAnother(at);
}
