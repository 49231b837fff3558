import { expect, test } from '@jest/globals';
import { objectKey } from '../../../src/api/fingerprint.ts';
import { ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG as type, DISPLACED } from '../../../src/api/provider/kinds.ts';
import { mailUsersAfter } from '../../../src/plan/provider/mail-users.ts';

const name = { namespace: 'red', name: 'mail' };
const config = (answer?: string, annotations: object = { [DISPLACED]: '1' }) => ({
  metadata: { ...name, annotations },
  status: {
    atProvider: answer ? undefined : { id: '2' },
    sharedUses: answer && { [objectKey(type, { name: 'admin' })]: answer },
  },
});

test.each<[string, any, string[]]>([
  ['a listed namespace is recorded', { list: 'red', configs: [config()] }, ['Allowed']],
  ['one that has added nothing is not', { list: 'red', configs: [config('Allowed', {})] }, []],
  ['nor one that has only the annotation to show', { configs: [{ ...config(), status: {} }] }, []],
  ["nor is the Secret's namespace", { home: 'red', configs: [config('Allowed')] }, []],
  ['one that was never asked goes on', { configs: [config()] }, ['Inherited']],
  ['until a list leaves it out', { list: 'blue', configs: [config()] }, ['Refused']],
  ['the record outlives the Config', { list: 'red', recorded: 'Allowed' }, ['Allowed']],
  ['and ends with the annotation', { recorded: 'Allowed' }, ['Refused']],
  ['whatever an older answer says', { recorded: 'Allowed', configs: [config('Inherited')] }, ['Refused']],
])('%s', (_, { list, home, recorded, configs = [] }, answers) => {
  const shared = { name: 'admin', annotations: list ? { [ALLOWED_NAMESPACES]: list } : undefined };
  const before = recorded ? [{ ...name, consent: recorded }] : [];
  const spec = { credentials: { source: 'Secret', secretRef: { namespace: home ?? 'platform' } } };
  const users = mailUsersAfter({ metadata: shared, spec, status: { mailUsers: before } } as any, configs);
  expect(users.map(({ consent }) => consent)).toEqual(answers);
});
