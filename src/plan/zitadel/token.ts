import type { Plan } from '../../api/plan.ts';
import { adopts } from '../../api/kind.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { leftBehind } from '../ownership.ts';
import { blockedBy, combine } from '../plan.ts';
import { rotateCommand } from './rotation.ts';
import { titleOfSecret } from './secret-writes.ts';
import { holdsOurKeys, type Secrets, type Stored } from './secret.ts';
import { clusterStep } from './steps.ts';

/** A token does not tell its ID. Undefined where only Zitadel can say which one is in the Secret. */
export function tokenOnRecord({ status }: Managed, { noted, altered }: Stored): { id?: string } | undefined {
  const id = noted ?? (status?.origin === 'Created' ? undefined : status?.tokenId);
  return altered ? {} : id ? { id } : undefined;
}

/** `subject` is whom the token authenticates. One that was put there by hand is known only if its user has no other. */
export function identifyToken(
  { metadata, status }: Managed,
  { userId, subject, tokenIds }: { userId?: string; subject?: string; tokenIds: string[] },
): string | undefined {
  // A refusal proves nothing: Zitadel also refuses a token that has expired, or that it failed to look up.
  if (status?.tokenId) return !subject || subject === userId ? status.tokenId : undefined;
  if (subject !== userId) return undefined;
  if (tokenIds.length < 2) return tokenIds[0];
  const remedy = `Delete the Secret to get a new one, or make it this resource's own: kubectl patch personalaccesstoken ${metadata.name} --subresource status --type merge -p '{"status":{"tokenId":"ID"}}'`;
  const cause = `The Secret holds one of the ${tokenIds.length} tokens of user ${userId}, and Zitadel does not say which.`;
  throw waitInZitadel('Ambiguous', `${cause} ${remedy}`);
}

/** Whether a plan leaves the stored token in use, and knows nothing against it. */
export const keepsToken = ({ steps = [], problems = [] }: Plan): boolean =>
  problems.length === 0 && !steps.some(({ activity }) => activity.startsWith('issue'));

/** It is not replaced unasked: someone may have meant to end it, and Zitadel also refuses one that it failed to look up. */
export function planRefusedToken({ object, layout }: Secrets): Plan {
  const message = `Zitadel refuses the token in Secret ${layout.name}, as it does for good once its user has been deactivated or locked. Replace it with "${rotateCommand(object)}".`;
  return blockedBy(waitInZitadel('CredentialRefused', message));
}

/** The one kind whose Secret goes with it. */
export function planTokenRemoval(secrets: Secrets, revocations: Plan): Plan {
  const [{ object, layout, reserved }, title] = [secrets, titleOfSecret(secrets)];
  if (reserved.includes(layout.name) && object.status?.tokenId)
    return { afterwards: leftBehind(`The token stays in Zitadel: the worker or its stack needs ${title}.`) };
  const stays = !holdsOurKeys(secrets) || (object.status?.foundId && !adopts(object));
  return combine(revocations, !stays && { steps: [clusterStep('delete', 'removeTokenSecret', title)] });
}
