import type { UserEffects, UserReads, UserStep, UserView } from '../../activities/nats/user.ts';
import type { UserRemovalEffects, UserRemovalReads } from '../../activities/nats/user-removal.ts';
import type { Ref } from '../../src/api/kind.ts';
import { USER } from '../../src/api/nats/kinds.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { NOT_READY, REVOCATION_POLL_MS } from '../../src/plan/nats/present.ts';
import { converge } from '../core/old-converge.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';
import { reconcileAsNauth, write } from './shared.ts';

const { observeNatsUser, observeNatsUserRevocation } = reads<UserReads & UserRemovalReads>();
const {
  issueNatsCreds,
  adoptNatsCreds,
  revokeNatsUser,
  revokeEarlierNatsCreds,
  removeNatsCreds,
  releaseNatsCreds,
} = effects<UserEffects & UserRemovalEffects>();

async function run(ref: Ref, step: UserStep, { secret }: UserView): ReturnType<typeof issueNatsCreds> {
  if (step.action === 'issue')
    return issueNatsCreds(`Issue creds for ${step.keepKey ? 'the same' : 'a new'} key into ${secret}`, ref);
  if (step.action === 'adopt') return adoptNatsCreds(`Take over ${secret} as it is`, ref);
  await revokeEarlierNatsCreds('Revoke earlier creds, whose overlap has ended', ref);
  return undefined;
}

async function apply(pass: Pass): Promise<void> {
  const { draft, secret, expiredAt, earlierUntil, lockout, problem } = await converge({
    observe: () => observeNatsUser('Compare the creds with the spec', pass.ref),
    plan: ({ steps }) => steps,
    run: (step, seen) => run(pass.ref, step, seen),
    settled: (issued) => issued,
  });
  write(pass, draft);
  if (problem) throw new Problem(problem);
  if (lockout) {
    const message = `Its Account revokes every user ("*") up to Unix time ${lockout.until}. New creds follow then.`;
    throw wait(NOT_READY, message, lockout.pollMs);
  }
  pass.ready.message = `The creds are in ${secret}.${expiredAt ? ` They expired at ${expiredAt}.` : ''}`;
  if (earlierUntil) pass.ready.message += ` Earlier creds end by ${earlierUntil}.`;
}

async function remove(pass: Pass): Promise<void> {
  const revocations = await converge({
    observe: () => observeNatsUserRevocation('See whether the server still admits the user', pass.ref),
    plan: (seen) => seen.filter(({ state }) => state === 'unrecorded').slice(0, 1),
    run: ({ account }) => revokeNatsUser(`Record the revocation on ${account}`, pass.ref),
  });
  for (const { account, state } of revocations) {
    if (state === 'recorded')
      throw wait(
        NOT_READY,
        `Waiting for ${account} to push the revocation. If this lasts, see its conditions.`,
        REVOCATION_POLL_MS,
      );
    if (state === 'unreachable')
      pass.event(
        'Warning',
        'NotRevoked',
        `No Account in this namespace has the ID ${account}. If that account was orphaned, the creds still work.`,
      );
    if (state === 'observed')
      pass.event(
        'Warning',
        'NotRevoked',
        `${account} is only observed, so the creds work until its owner revokes them.`,
      );
  }
  await removeNatsCreds('Delete the creds', pass.ref);
}

export async function reconcileUser(name: Name): Promise<State> {
  return reconcileAsNauth(name, USER, {
    apply,
    remove,
    orphan: (pass) => releaseNatsCreds('Let the creds outlive the User', pass.ref),
    removesWhilePaused: true,
  });
}
