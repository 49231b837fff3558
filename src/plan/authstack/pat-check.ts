// A stack is Ready only with an admin PAT that its Zitadel accepts.
import { isPending } from '../../api/authstack/release.ts';
import { SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, tried, waitFor } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { event } from '../plan.ts';
import { accessOf, caOf } from './access.ts';
import { backupKey, backupsIn } from './backup.ts';
import { installedValue, secretNamed, type Observation } from './observation.ts';
import { step } from './parts.ts';
import { patOf } from './pat.ts';
import { POD_POLL_MS, reachableStack } from './serving.ts';
import { usesPat } from './stack.ts';

/** Not in a Secret that a controller writes, nor while the chart's setup may be writing it. */
function mayRestore(seen: Observation): boolean {
  const { patSecret, spec } = seen.stack;
  const isOwned = secretNamed(seen, patSecret)?.metadata.ownerReferences?.length;
  return allows(spec.managementPolicies, 'Update') && !isOwned && !seen.revisions().slice(-1).some(isPending);
}

export function planPatCheck(seen: Observation): Plan {
  const { stack } = seen;
  const pat = (stack.bootstraps || usesPat(stack)) && patOf(seen).trim();
  if (!pat) return {};
  const access = accessOf(reachableStack(seen), caOf(seen));
  const secret = { name: stack.patSecret, namespace: stack.namespace };
  const waiting = (reason: string, message: string): Problem =>
    waitFor(objectKey(SECRET, secret), reason, message, POD_POLL_MS);
  function isRefused(token: string): boolean {
    const refused = tried(() => seen.refusesPat(access, token));
    if (!(refused instanceof Problem)) return refused;
    const message = `The admin PAT cannot be tried: ${refused.message} If the worker cannot reach that address, set spec.providerConfig.url.`;
    throw new Problem({ ...waiting('PatUnverified', message).facts, pollMs: refused.pollMs ?? POD_POLL_MS });
  }
  if (!isRefused(pat)) return {};

  const working = backupsIn(seen).find((backup) => {
    const copy = seen.valueIn(backup, backupKey(stack.patSecret, 'pat'))?.trim();
    return copy && !isRefused(copy);
  })?.metadata.name;
  const refusal = `Zitadel refuses the PAT in ${describe(SECRET, secret)}.`;
  if (!working) {
    const next = `Run "authloom pat renew ${stack.home}/${stack.name}", or put a PAT of an IAM_OWNER there.`;
    throw waiting('PatRefused', `${refusal} It has expired, was removed, or is another database's. ${next}`);
  }
  if (!mayRestore(seen))
    throw waiting('PatRefused', `${refusal} It accepts the one in Secret ${working}: supply that one.`);

  // If the login's PAT works, the database is the same, and the other credentials may be newer than their copies.
  const loginPat = installedValue(seen, stack.loginSecret, 'pat')?.trim();
  const onlyPat = !!loginPat && tried(() => seen.refusesPat(access, loginPat)) !== true;
  const what = onlyPat ? 'the admin PAT' : 'the bootstrap credentials';
  return step('restoreCredentials', 'update', `${what}, from Secret ${working}`, {
    args: { secret: working, onlyPat },
    afterwards: event(
      'Warning',
      'CredentialsRestored',
      `${refusal} Put back ${what} from Secret ${working}.`,
    ),
  });
}
