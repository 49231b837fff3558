import type { StackEffects, StackReads } from '../../activities/authstack/index.ts';
import type { Survey } from '../../activities/authstack/survey.ts';
import { DELETION_POLICY } from '../../src/api/kind.ts';
import { wait } from '../../src/api/problem.ts';
import { SUPERSEDED } from '../../src/api/run.ts';
import { PASSWORD_CHECKED, RELEASE_READY } from '../../src/plan/authstack/present.ts';
import { condition } from '../../src/plan/conditions.ts';
import { converge } from '../core/old-converge.ts';
import { attempt } from '../core/failure.ts';
import { effects, reads } from '../core/steps.ts';
import type { StackPass } from './served.ts';

const { observeAdminPassword, observeDatabaseGuard } = reads<StackReads>();
const { guardDatabase } = effects<StackEffects>();
const { replacePublishedPassword } = effects<StackEffects>({ retry: { maximumAttempts: 1 } });

/** Zitadel serves whether or not the worker can reach it, so a failure leaves Ready alone. The sweep tries again. */
export async function secureAdmin(pass: StackPass, { uses }: Survey): Promise<void> {
  if (!uses.passwordCheck || pass.draft.conditions[RELEASE_READY]?.status !== 'True') return;
  const problem = await attempt(async () => {
    if (!(await observeAdminPassword("See whether the admin's password has been checked", pass.ref))) return;
    const replaced = await replacePublishedPassword(
      "Replace Zitadel's published password, if it works",
      pass.ref,
    );
    if (replaced) pass.event('Warning', 'AdminPasswordReplaced', replaced);
  });
  if (problem?.reason === SUPERSEDED) throw problem;
  const message = `Zitadel's published password may still sign in as its admin. ${problem?.message} If the worker cannot reach that address, set spec.providerConfig.url.`;
  pass.setCondition(PASSWORD_CHECKED, problem ? condition(false, problem.reason, message) : null);
}

/** True if there is a database. */
export async function keepDatabase(pass: StackPass): Promise<boolean> {
  const { exists, held } = await converge({
    observe: () => observeDatabaseGuard('See whether the database would outlast its namespace', pass.ref),
    plan: ({ behind }) => (behind.length > 0 ? [behind.join(', ')] : []),
    run: (names) => guardDatabase(`Keep or release ${names}`, pass.ref),
  });
  pass.setStatus({ keepsDatabase: exists || null });
  if (!held) return exists;
  throw wait(
    'DatabaseKept',
    `Namespace ${pass.ref.namespace} is being deleted, and would take ${held} with it. Back it up with its masterkey, then set spec.deleteData to let it go. If this stack did not make it, annotate the stack with ${DELETION_POLICY}=delete.`,
  );
}
