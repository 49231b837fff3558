import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { CREDS_KEY, USER } from '../../src/api/nats/kinds.ts';
import { conditionOf, type Name } from '../../src/api/resource.ts';
import { ROTATED, ROTATE_AT, ROTATE_OVERLAP } from '../../src/api/rotation.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { paint } from './paint.ts';
import type { Stage } from './scene.ts';

/** Rotates a NATS User's creds, and then ends their overlap. `admits` tries creds on the server. */
export async function showRotation(
  { sandbox, say, follow, proved, showHistory }: Stage,
  user: Name,
  admits: (creds: string) => Promise<boolean>,
): Promise<void> {
  const secret = { ...user, name: `${user.name}-nats-user-creds` };
  const stored = async (): Promise<string> =>
    secretValue(await sandbox.kube.get<Secret>(SECRET, secret), CREDS_KEY) ?? '';
  async function annotate(annotation: string, value: string, reason: string): Promise<void> {
    console.log(
      paint('cyan', `  $ kubectl annotate -n ${user.namespace} user ${user.name} ${annotation}=${value}`),
    );
    await sandbox.kube.patch(USER, user, { metadata: { annotations: { [annotation]: value } } });
    await follow(
      USER,
      user,
      async () => conditionOf(await sandbox.kube.get(USER, user), ROTATED)?.reason === reason,
    );
  }

  const old = await stored();
  say(`Rotating the creds of ${user.name}, as authloom rotate does.`);
  await annotate(ROTATE_AT, 'now', 'Overlapping');
  const fresh = await stored();
  if (fresh === old || !(await admits(fresh)) || !(await admits(old)))
    throw new Error('The old and the new creds do not both work during the overlap.');
  proved('The Secret has new creds, and the server admits both the old and the new.');

  say('The overlap would last an hour. Ending it now.');
  await annotate(ROTATE_OVERLAP, '0', 'Rotated');
  if ((await admits(old)) || !(await admits(fresh)))
    throw new Error('The new creds are not the only ones that work.');
  proved('The server refuses the old creds, and admits the new.');
  showHistory(USER, user, 'rotateCredential');
}
