import { expect, test } from '@jest/globals';
import { asyncLocalStorage } from '@temporalio/activity';
import { replacePublishedPassword } from '../../../activities/authstack/password.ts';
import { stackWith } from './support.ts';

test.each([
  [1, 'It began.'],
  [2, 'The check was cut short.'],
])('attempt %i of the password check stalls with %j', async (attempt, message) => {
  const target = { apply: () => Promise.reject(new Error('It began.')) };
  const at: any = { stack: stackWith(), target, ask: async () => ({ instance: 'i', record: {} }) };
  const check = asyncLocalStorage.run({ info: { attempt } } as any, () => replacePublishedPassword(at));
  await expect(check).rejects.toMatchObject({ handling: 'stall', message: expect.stringContaining(message) });
});
