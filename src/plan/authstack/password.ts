import { SECRET } from '../../api/builtin.ts';
import type { Child } from './children.ts';
import { onTarget } from './observation.ts';
import { ADMIN_PASSWORD_SECRET, type Stack } from './stack.ts';

/** What Zitadel gives its first human admin if it is told nothing else. */
export const PUBLISHED_PASSWORD = 'Password1!';
export const PASSWORD_SETTING = 'FirstInstance.Org.Human.Password';

export const isPrivate = (password: string | undefined): password is string =>
  Boolean(password) && password !== PUBLISHED_PASSWORD;

/** It is written once, and one that someone else made is used as it is. */
export const passwordSecret = (stack: Stack, password: string): Child => ({
  type: SECRET,
  name: ADMIN_PASSWORD_SECRET,
  ...onTarget(stack),
  fields: { data: { password: Buffer.from(password).toString('base64') } },
  createOnly: true,
  shared: true,
});
