import { secretChild, type Child } from './children.ts';
import { onTarget } from './observation.ts';
import { ADMIN_PASSWORD_SECRET, type Stack } from './stack.ts';

/** What Zitadel gives its first human admin if it is told nothing else. */
export const PUBLISHED_PASSWORD = 'Password1!';

export const isPrivate = (password: string | undefined): password is string =>
  Boolean(password) && password !== PUBLISHED_PASSWORD;

/** It is written once, and one that someone else made is used as it is. */
export const passwordSecret = (stack: Stack, password: string): Child => ({
  ...secretChild(ADMIN_PASSWORD_SECRET, onTarget(stack), { password }),
  createOnly: true,
  shared: true,
});
