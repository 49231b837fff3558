import type {
  AccountEffects,
  AccountReads,
  AccountStep,
  AccountView,
} from '../../activities/nats/account.ts';
import type { PausedAccountEffects, PausedAccountReads } from '../../activities/nats/account-paused.ts';
import type { AccountRemovalEffects, AccountRemovalReads } from '../../activities/nats/account-removal.ts';
import type { Ref } from '../../src/api/kind.ts';
import { ACCOUNT, FORMER_SYSTEMS, FORMER_SYSTEMS_SYNCED } from '../../src/api/nats/kinds.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, type State } from '../../src/api/run.ts';
import { converge } from '../core/old-converge.ts';
import { attempt, independently } from '../core/failure.ts';
import { holdSecrets } from '../core/old-held-secrets.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';
import { reconcileAsNauth, write } from './shared.ts';

const { observeNatsAccount, findWithdrawnNatsUses, findNatsAccountDependants, planNatsAccountRemoval } =
  reads<AccountReads & PausedAccountReads & AccountRemovalReads>();
const {
  createNatsAccountKeys,
  labelNatsAccountKeys,
  forgetFormerNatsAccountId,
  keepNatsRevocations,
  releaseStaleNatsSeedHolds,
  pushNatsAccount,
  revokeOnFormerNatsSystems,
  endWithdrawnNatsUses,
  removeNatsAccount,
  removeNatsAccountKeys,
} = effects<AccountEffects & PausedAccountEffects & AccountRemovalEffects>();

function run(ref: Ref, step: AccountStep, { system }: AccountView): Promise<void> {
  switch (step.action) {
    case 'createKeys':
      return createNatsAccountKeys('Make the root key and the signing key', ref);
    case 'labelKeys':
      return labelNatsAccountKeys('Label the Secrets that have the old names', ref);
    case 'forgetFormerId':
      return forgetFormerNatsAccountId('Forget the account whose seeds have been replaced', ref);
    case 'keepRevocations':
      return keepNatsRevocations(`Record the revocations that ${system} has`, ref);
    case 'releaseStaleHolds':
      return releaseStaleNatsSeedHolds('Take the hold of an Account that is gone off the seeds', ref);
    case 'push': {
      const changed = step.fields.length > 0 ? `, changing ${step.fields.join(', ')}` : '';
      return pushNatsAccount(`Push the JWT to ${system}${changed}`, ref);
    }
  }
}

/** Clients stay on a migration's source until they are told otherwise, so a revocation must reach it too. */
async function revokeWhereItWas(pass: Pass, mark: string): Promise<void> {
  const problem = await attempt(() =>
    revokeOnFormerNatsSystems('Revoke users on the system that it has left', pass.ref),
  );
  if (!problem) return pass.setAnnotations({ [FORMER_SYSTEMS_SYNCED]: mark });
  if (problem.reason === SUPERSEDED) throw problem;
  const message = `Revoked users may still be admitted where the account was migrated from. ${problem.message} If that system is gone, remove the annotation ${FORMER_SYSTEMS}.`;
  throw new Problem({ ...problem.facts, message });
}

async function serve(pass: Pass): Promise<AccountView> {
  const seen = await converge({
    observe: () => observeNatsAccount("Compare the account with its server's JWT", pass.ref),
    plan: ({ steps }) => steps,
    run: (step, view) => run(pass.ref, step, view),
  });
  write(pass, seen.draft);
  if (seen.seeds) await holdSecrets(pass, seen.seeds.secrets, seen.seeds);
  if (seen.formerSystemsMark) await revokeWhereItWas(pass, seen.formerSystemsMark);
  return seen;
}

async function apply(pass: Pass): Promise<void> {
  const { problem, message } = await serve(pass);
  if (problem) throw new Problem(problem);
  pass.ready.message = message;
}

async function withdraw({ ref }: Pass): Promise<void> {
  const fields = await findWithdrawnNatsUses('See whether it still has the consent of other namespaces', ref);
  if (fields.length > 0)
    await endWithdrawnNatsUses(`End what has been withdrawn, changing ${fields.join(', ')}`, ref);
}

/** Its Users cannot go until their revocations have been pushed, so it is served while it waits. */
const waitServing = (pass: Pass, problem: Problem): Promise<void> =>
  independently(
    () => Promise.reject(problem),
    () => serve(pass),
  );

/** A pass in the first format has no such step in its history, and had held nothing. */
async function releaseSeeds(pass: Pass): Promise<void> {
  if (pass.subject.format) await holdSecrets(pass, []);
}

async function remove(pass: Pass): Promise<void> {
  const dependants = await findNatsAccountDependants('See who still uses it', pass.ref);
  if (dependants) await waitServing(pass, wait('InUse', `The account cannot be deleted yet: ${dependants}.`));
  const { id, system, leftBehind, formerSystemsMark, keepsKeys, blocked } = await planNatsAccountRemoval(
    'Check that no stream would be lost',
    pass.ref,
  );
  if (blocked) await waitServing(pass, new Problem(blocked));
  if (formerSystemsMark) await revokeWhereItWas(pass, formerSystemsMark);
  if (leftBehind) pass.event('Warning', 'LeftBehind', leftBehind);
  if (id && system) await removeNatsAccount(`Delete the account from ${system}`, pass.ref, id);
  if (id && !keepsKeys) await removeNatsAccountKeys('Delete its keys', pass.ref, id);
  await releaseSeeds(pass);
}

export async function reconcileAccount(name: Name): Promise<State> {
  return reconcileAsNauth(name, ACCOUNT, { apply, withdraw, remove, orphan: releaseSeeds });
}
