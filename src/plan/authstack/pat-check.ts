// A stack is Ready only with an admin PAT that its Zitadel accepts.
import { SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, tried, waitFor } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { event } from '../plan.ts';
import { accessOf, caOf } from './access.ts';
import { backupKey, backupsIn } from './backup.ts';
import type { Observation } from './observation.ts';
import { step } from './parts.ts';
import { patOf } from './pat.ts';
import { isSettled } from './release-drift.ts';
import { POD_POLL_MS, reachableStack } from './serving.ts';
import { usesPat } from './stack.ts';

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
  if (working && isSettled(seen) && allows(stack.spec.managementPolicies, 'Update'))
    return step('restoreCredentials', 'update', `the bootstrap credentials, from Secret ${working}`, {
      args: { secret: working },
      afterwards: event(
        'Warning',
        'CredentialsRestored',
        `${refusal} Those in Secret ${working} are back in use.`,
      ),
    });
  const next = working
    ? `It accepts the one in Secret ${working}: copy that, or add Update to spec.managementPolicies.`
    : `It has expired, was removed, or is another database's. Run "authloom pat renew ${stack.home}/${stack.name}", or put a PAT of an IAM_OWNER there.`;
  throw waiting('PatRefused', `${refusal} ${next}`);
}
