import { describe, expect, test } from '@jest/globals';
import { connectionOf } from '../../../activities/zitadel/connection.ts';
import { record } from '../../../activities/zitadel/record.ts';
import { freshId, madeBy } from '../../../activities/zitadel/tenancy.ts';
import { definitions } from '../../../src/api/zitadel/schema.ts';
import { zitadelSettings } from '../../../src/api/zitadel/settings.ts';
import { issuersOf } from '../../../src/clients/zitadel/issuers.ts';
import { parseSettings } from '../../../worker/settings.ts';
import { describeWithUpstream, missingFromOurs, upstreamDocuments } from '../../support/upstream.ts';

describeWithUpstream("the replaced operator's CRDs", () => {
  test.each(definitions)(
    '$kind.kind has the same names and scope, and accepts all that it does',
    (definition) => {
      const { group, kind, plural, namespaced } = definition.kind;
      const file = `zitadel-resources/crds/${group}_${plural}.yaml`;
      expect(upstreamDocuments(file)[0].spec).toMatchObject({
        names: { kind },
        scope: namespaced ? 'Namespaced' : 'Cluster',
      });
      expect(missingFromOurs(definition, file)).toEqual([]);
    },
  );
});

describe('the flags', () => {
  const settings = (flags: Record<string, unknown>) => parseSettings(zitadelSettings, flags, {});
  const kube: any = {
    get: async (_: unknown, { namespace, name }: any) => ({
      data: { 'zitadel-admin-sa.json': btoa(`${namespace}/${name}`) },
    }),
  };

  test.each([
    [{}, 'http://zitadel.svc:8080', 'http://zitadel.svc:8080'],
    [{ zitadelInsecure: 'false', zitadelPort: '443' }, 'https://zitadel.svc', 'https://zitadel.svc'],
    [{ zitadelDomain: 'id.example.com' }, 'https://id.example.com:8080', 'https://id.example.com:8080'],
    [{ zitadelDomain: '10.0.0.1' }, 'https://10.0.0.1:8080', 'https://10.0.0.1:8080'],
    [{ zitadelDomain: '127.0.0.1' }, 'http://127.0.0.1:8080', 'http://127.0.0.1:8080'],
    [
      { zitadelDomain: 'id.example.com', zitadelInsecure: 'true' },
      'http://id.example.com:8080',
      'http://id.example.com:8080',
    ],
    [{ externalDomain: 'id.example.com' }, 'http://zitadel.svc:8080', 'https://id.example.com'],
  ])('%j dial %s and sign for %s', async (flags, url, issuer) => {
    const connection = await connectionOf(kube, settings({ zitadelDomain: 'zitadel.svc', ...flags }));
    expect(connection).toMatchObject({
      endpoint: { url },
      credential: { keyFile: 'zitadel/zitadel-admin-sa' },
    });
    expect(issuersOf(connection.endpoint)).toContain(issuer);
  });

  test('may all be left out: the module then waits, and trusts no namespace', async () => {
    expect(settings({})).toMatchObject({ mode: 'iam-owner', trustedNamespaces: [] });
    await expect(connectionOf(kube, settings({}))).rejects.toMatchObject({
      handling: 'wait',
      reason: 'NotConfigured',
    });
  });

  test.each([
    [{ mode: 'project-owner' }, '--project'],
    [{ zitadelDomain: 'https://zitadel.svc' }, '--zitadel-domain'],
    [{ zitadelPort: '70000' }, '--zitadel-port'],
    [{ zitadelCaFile: 'ca.pem', zitadelInsecure: 'true' }, '--zitadel-insecure'],
    [{ authStack: 'identity' }, 'NAMESPACE/NAME'],
  ])('%j are refused', (flags, complaint) => expect(() => settings(flags)).toThrow(complaint));
});

test('under a CRD that drops the record of intent, nothing goes ahead', async () => {
  const object: any = { kind: 'Project', metadata: { name: 'x' }, status: { ready: false } };
  const session: any = { kube: { patch: async () => object } };
  await expect(record(session, object, { pending: { since: 'now' } })).rejects.toMatchObject({
    handling: 'wait',
    reason: 'CrdOutdated',
  });
});

test('an ID is all digits, never repeats, and tells which namespace of which cluster made it', () => {
  const [here, elsewhere]: any[] = ['here', 'elsewhere'].map((cluster) => ({ runs: { cluster } }));
  const [ours, theirs]: any[] = [{ metadata: { namespace: 'ours' } }, { metadata: { namespace: 'theirs' } }];
  const id = freshId(here, ours);
  expect(id).toMatch(/^\d+$/);
  expect(freshId(here, ours)).not.toBe(id);
  expect([madeBy(here, ours, id), madeBy(here, theirs, id), madeBy(elsewhere, ours, id)]).toEqual([
    true,
    false,
    false,
  ]);
});
