// Where a stack is installed, and what keeps it from a site that another uses or has left behind.
import { AUTH_STACK } from '../../api/authstack/kinds.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import type { Site } from '../../api/authstack/status.schema.ts';
import { SECRET } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import { ADOPT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { otherOwner } from '../ownership.ts';
import { claimsOf, homeClaimsOf, newClaimsOf } from './claims.ts';
import { storedRecord } from './database-record.ts';
import { databaseSecretsOf, guardsDatabase } from './keep-database.ts';
import { secretNamed, type Observation } from './observation.ts';
import { step, together } from './parts.ts';
import { releaseThatMade } from './pat.ts';
import { releasePathOf, stackOf, usesPat } from './stack.ts';
import { clusterUidOf } from './target.ts';

const WAYS_OUT = `Choose another spec.namespace, or annotate this stack with ${ADOPT}=true.`;

/** The other stack that holds something which this one does not hold yet, and needs at that site. */
export function otherUser(
  object: AuthStack,
  site: Site,
  all: AuthStack[],
): { other: AuthStack; claim?: string } | undefined {
  const stack = stackOf(object);
  const claims = newClaimsOf(stack, site.cluster, object.status?.site?.claims);
  const shareable = homeClaimsOf(stack, site.cluster);
  const sharedWith = ({ metadata, status }: AuthStack): string | undefined =>
    claims.find(
      (claim) =>
        status?.site?.claims.includes(claim) &&
        !(metadata.namespace === stack.home && shareable.includes(claim)),
    );
  const other = otherOwner(object, all, { holds: (one) => sharedWith(one) !== undefined });
  return other && { other, claim: sharedWith(other) };
}

function checkUnclaimed(seen: Observation, site: Site): void {
  const stacks = { type: AUTH_STACK };
  const { other, claim } = otherUser(seen.object, site, seen.list({ ...stacks, quiet: true })) ?? {};
  if (!other) return;
  // Reading it is what wakes this stack when the other lets go.
  seen.get({ ...stacks, ...other.metadata });
  throw stall(
    'Conflict',
    `${describe(AUTH_STACK, other.metadata)} already uses ${claim}. Give this stack its own spec.namespace, paths and ProviderConfig, or delete the other.`,
  );
}

function checkNotLeftByAnother(seen: Observation): void {
  const { stack } = seen;
  const home = storedRecord(seen)?.home ?? stack.home;
  if (home !== stack.home) {
    const fact = `The database and credentials of ${releasePathOf(stack)} are those of AuthStack ${home}/${stack.name}.`;
    throw stall('AdoptionRequired', `${fact} ${WAYS_OUT}`);
  }
  if (stack.bootstraps || !usesPat(stack)) return;
  const pat = secretNamed(seen, stack.patSecret);
  const release = pat && releaseThatMade(pat);
  if (!release || release === stack.release) return;
  const fact = `${describe(SECRET, pat.metadata)} is the PAT of the release ${release}.`;
  throw stall('AdoptionRequired', `${fact} ${WAYS_OUT}`);
}

function checkNotMoved(seen: Observation, wanted: Site): void {
  const { site, release } = seen.object.status ?? {};
  if (!site || (site.cluster === wanted.cluster && site.namespace === wanted.namespace)) return;
  if (!release && seen.at(site).revisions().length === 0) return;
  const change =
    site.cluster === wanted.cluster
      ? 'spec.namespace names another namespace'
      : 'its ProviderConfig leads to another cluster';
  throw stall(
    'TargetChanged',
    `The release ${seen.stack.release} is installed in ${site.namespace}, but ${change} now. Change it back, or delete this stack and apply it again.`,
  );
}

/** Takes the site that the spec names, which is where `seen` looks. Throws if the stack must not go there. */
export function planClaim(seen: Observation, kubeconfig: Site['kubeconfig']): Plan {
  const { stack, object } = seen;
  const cluster = clusterUidOf(seen);
  const site = { cluster, namespace: stack.namespace, kubeconfig, claims: claimsOf(stack, cluster) };
  checkNotMoved(seen, site);
  if (newClaimsOf(stack, cluster, object.status?.site?.claims).length > 0) {
    checkUnclaimed(seen, site);
    if (!stack.adopts) checkNotLeftByAnother(seen);
  }
  const claimed = canonical(site) === canonical(object.status?.site);
  // In its own namespace, a kept database's Secrets must not go before the stack does.
  const guarded = guardsDatabase(object) ? databaseSecretsOf(stack) : [];
  const kept = stack.namespace === stack.home ? guarded : undefined;
  const held = kubeconfig ? [{ name: kubeconfig.name, namespace: kubeconfig.namespace }] : kept;
  const target = `the claim on ${releasePathOf(stack)} and its Secrets`;
  const verb = object.status?.site ? 'update' : 'create';
  const summary = `Claim ${releasePathOf(stack)} and its Secrets`;
  return together(
    (held || !claimed) && seen.heldSecrets(held ?? []),
    !claimed && step('claimSite', verb, target, { args: site, summary }),
  );
}
