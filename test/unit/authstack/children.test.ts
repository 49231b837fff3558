import { describe, expect, test } from '@jest/globals';
import { actionFor, manifestOf } from '../../../src/plan/authstack/children.ts';
import { pushChildren } from '../../../src/plan/authstack/credentials.ts';
import { databaseChildren } from '../../../src/plan/authstack/database.ts';
import { unreadiness } from '../../../src/plan/authstack/readiness.ts';
import { senderCondition, senderFrom } from '../../../src/plan/authstack/sender.ts';
import { checkSmtpSpec, smtpChildren } from '../../../src/plan/authstack/smtp.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { problemOf, stackWith } from './support.ts';

describe('a child', () => {
  const pushing = {
    externalSecrets: { enabled: true },
    labels: { team: 'a', 'hops.ops.com.ai/managed': 'no' },
  };
  const stack = stackWith(pushing);
  const [child] = pushChildren(stack, {}, 'pat');
  const written: any = JSON.parse(JSON.stringify(manifestOf(stack, 'push', child!)));
  const actionOn = (changes: object, owner = stack, pat = 'pat') =>
    actionFor(owner, 'push', pushChildren(owner, {}, pat)[0]!, merge(written, changes as any) as any);

  test("has the stack's labels, of which ours win", () => {
    expect(written.metadata.labels).toMatchObject({ team: 'a', 'hops.ops.com.ai/managed': 'true' });
  });

  test('is left alone when a server only adds defaults or respells a duration', () => {
    expect(actionOn({ spec: { refreshInterval: '1h0m0s', deletionPolicy: 'None' } })).toBeUndefined();
  });

  test('is written again for drift, a new PAT or a dropped label', () => {
    expect(actionOn({ spec: { selector: { secret: { name: 'other' } } } })).toBe('update');
    expect(actionOn({}, stack, 'renewed')).toBe('update');
    expect(actionOn({}, stackWith({ ...pushing, labels: undefined }))).toBe('update');
  });

  test('follows the management policies', () => {
    const observing = stackWith({ ...pushing, managementPolicies: ['Observe'] });
    expect([actionFor(observing, 'push', child!), actionOn({}, observing, 'renewed')]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.each<[object, string]>([
    [{ 'hops.ops.com.ai/authstack': 'other' }, 'Conflict'],
    [{ 'authloom.io/stack-namespace': 'other' }, 'AdoptionRequired'],
  ])('with %j is not overwritten', (labels, reason) => {
    expect(problemOf(() => actionOn({ metadata: { labels } }))).toMatch(
      `stall ${reason}: PushSecret zitadel/`,
    );
  });

  test('that was adopted never counts as made', () => {
    const adopted = manifestOf(stack, 'push', child!, { metadata: {} } as any);
    const again = manifestOf(stack, 'push', child!, adopted as any);
    expect([written, adopted, again].map(({ metadata }) => metadata.annotations['authloom.io/made'])).toEqual(
      ['true', 'false', 'false'],
    );
  });

  test('is not ready on a sync from before its last change', () => {
    const synced = (syncedResourceVersion: string): any => ({
      metadata: { annotations: { 'authloom.io/synced-before': '1-a' } },
      status: { syncedResourceVersion, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    expect([unreadiness(child!, synced('1-a'))?.reason, unreadiness(child!, synced('1-b'))]).toEqual([
      'PushSecretNotReady',
      undefined,
    ]);
  });
});

test("CloudNativePG takes the role's login from the store", () => {
  const app = { externalSecret: { secretStore: { name: 'vault' }, secretRef: { path: 'db' } } };
  const stack = stackWith({ database: { external: undefined, embedded: { storage: {}, app } } });
  expect(databaseChildren(stack, 'cnpg')).toMatchObject([
    {
      name: 'identity-pg-app',
      fields: { spec: { secretStoreRef: { name: 'vault', kind: 'ClusterSecretStore' } } },
    },
    { fields: { spec: { bootstrap: { initdb: { secret: { name: 'identity-pg-app' } } } } } },
  ]);
});

describe('SMTP', () => {
  const status = { smtp: { host: 'mail', username: 'u', awsSecretsManagerPath: 'p' } };
  const sender = senderFrom({ name: 'ops', namespace: 'platform' }, {
    spec: { domain: 'Ops.com.ai' },
    status,
  } as any);
  const pat = { key: 'pat' };
  const mailing = (fromAddress: string) => stackWith({ smtp: { enabled: true, fromAddress } });

  test.each([
    ['a@ops.com.ai', true],
    ['a@MAIL.OPS.COM.AI', true],
    ['a@evilops.com.ai', false],
    ['a@ops.com.ai.evil.com', false],
    ['ops.com.ai@evil.com', false],
    ['a@evil.com@ops.com.ai', false],
    ['a@ops.com.ai\n', false],
  ])('%j may send: %s', (address, allowed) => {
    expect(problemOf(() => checkSmtpSpec(mailing(address), sender)) === undefined).toBe(allowed);
  });

  test('fetches the whole password, and uses the submission port by default', () => {
    const [password, , , config]: any[] = smtpChildren(mailing('a@ops.com.ai'), {
      sender,
      sound: true,
      remote: false,
      pat,
    });
    expect(password.fields.spec.data).toEqual([{ secretKey: 'smtp-password', remoteRef: { key: 'p' } }]);
    expect(config.fields.spec.forProvider).toMatchObject({ host: 'mail:587', tls: true, setActive: true });
  });

  test('pauses the Config, before anything else, while its password changes', () => {
    const configWhile = (switching: boolean) =>
      smtpChildren(mailing('a@ops.com.ai'), { sender, sound: true, remote: false, pat, switching }).at(-1);
    expect(configWhile(true)).toMatchObject({ first: true, annotations: { 'crossplane.io/paused': 'true' } });
    expect(configWhile(false)).not.toHaveProperty('annotations');
  });

  test("never blanks the password's path while no sender is known", () => {
    const stack = mailing('a@ops.com.ai');
    const children = smtpChildren(stack, { sound: true, remote: false, pat });
    const left: any = { metadata: { labels: stack.marks }, spec: { data: [{ remoteRef: { key: 'p' } }] } };
    expect([children.length, actionFor(stack, 'smtp', children[0]!, left)]).toEqual([3, undefined]);
  });
});

test('the stack says so if its mail settings could not be tested', () => {
  const reading: any = { sender: { dkimVerified: true }, exists: true, unverified: 'Not tested.' };
  expect(senderCondition(reading)).toEqual({
    status: 'False',
    reason: 'SmtpUnverified',
    message: 'Not tested.',
  });
});
