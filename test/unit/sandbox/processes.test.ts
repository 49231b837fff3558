import { expect, test } from '@jest/globals';
import { extended } from '../../../sandbox/processes.ts';

test("an extension's flag replaces its namesake and leaves the others", () => {
  const spec = {
    name: 'server',
    label: '',
    command: 'server',
    args: ['serve', '--issuer=a', '--issuer-key=k'],
    env: { A: '1' },
  };
  expect(extended(spec, { args: ['--issuer=b', '--verbose'], env: { B: '2' } })).toMatchObject({
    args: ['serve', '--issuer-key=k', '--issuer=b', '--verbose'],
    env: { A: '1', B: '2' },
  });
});
