// The product's client against the sandbox's Zitadel, with no worker.
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { projectsWhere } from '../../../activities/zitadel/projects.ts';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import { parseCredentials } from '../../../src/clients/zitadel/credentials.ts';
import { currentInstance } from '../../../src/clients/zitadel/instance.ts';
import { addedAt, listDomains } from '../../../src/clients/zitadel/trusted-domains.ts';
import { ZitadelPool } from '../../../src/clients/zitadel/zitadel.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import * as api from './api.ts';
import { Proxy } from './proxy.ts';

const { host, hostname, port } = new URL(api.access.url);
const pool = new ZitadelPool();
afterAll(() => pool.close());

async function connect(fields: object = {}) {
  const key = readFileSync(sandbox.env.ZITADEL_KEY_FILE!, 'utf8');
  const json = JSON.stringify({ domain: hostname, port, insecure: true, jwt_profile_json: key, ...fields });
  const { endpoint, credential, origin } = await parseCredentials(json, 'Secret a/b', {
    mayReadFiles: false,
  });
  return pool.connect(endpoint, credential, origin);
}

// Zitadel knows no instance by the name localhost.
test.each([
  { Host: host },
  { 'X-Forwarded-Host': hostname },
  { 'X-Forwarded-Host': host, 'X-Forwarded-Proto': 'https' },
  { Forwarded: `for=192.0.2.1;host="${host}";proto=https` },
  { 'x-zitadel-instance-host': hostname, 'X-Forwarded-Proto': 'http' },
])('a key logs in behind %j', async (headers) => {
  const { id } = await currentInstance(await connect({ domain: 'localhost', transport_headers: headers }));
  expect(id).toBe((await api.admin.getMyInstance({})).instance!.id);
});

test('over TLS, the certificate is for the name that is dialled, whatever the Host header says', async () => {
  const [cert, key, ca] = (['certFile', 'keyFile', 'caFile'] as const).map((file) =>
    readFileSync(certificateFiles(sandbox.dir)[file], 'utf8'),
  );
  const secure = await new Proxy(api.access.url, { cert: cert!, key: key! }).start();
  const headers = { Host: 'other.test', 'x-zitadel-instance-host': hostname };
  const zitadel = await connect({
    domain: 'localhost',
    port: secure.port,
    insecure: false,
    ca_certificate: ca,
    transport_headers: headers,
  });
  await expect(zitadel.tokens.token().finally(() => secure.stop())).resolves.toBeTruthy();
});

testSlow('a key that has expired says when', async () => {
  const { userId } = await api.handMadeMachine();
  const { keyContent } = await eventually(() =>
    api.users.addKey({ userId, expirationDate: new Date(Date.now() + 2000) }),
  );
  await api.soon(async () => Date.parse(JSON.parse(keyContent.toString()).expirationDate) < Date.now(), true);
  await expect(
    currentInstance(await connect({ jwt_profile_json: keyContent.toString() })),
  ).rejects.toMatchObject({
    reason: 'InvalidCredentials',
    message: expect.stringMatching(/^The key in Secret a\/b expired at \d{4}-/),
  });
});

testSlow('lists of more than a page are read whole', async () => {
  const [zitadel, organizationId, instances] = [
    await connect(),
    await api.handMadeOrg(),
    zitadelClient(InstanceServiceDefinition, api.access),
  ];
  const { id: instanceId } = await currentInstance(zitadel);
  const names = Array.from({ length: 105 }, () => `${unique('page')}.test`).sort();
  try {
    for (const name of names) {
      await api.projects.createProject({ organizationId, name });
      await instances.addTrustedDomain({ trustedDomain: name });
    }
    const session: any = { projects: api.projects };
    await api.soon(
      async () =>
        (await projectsWhere(session, { organizationIdFilter: { organizationId } }))
          .map(({ name }) => name)
          .sort(),
      names,
    );
    await api.soon(
      async () => (await listDomains(zitadel, instanceId)).filter((name) => names.includes(name)).sort(),
      names,
    );
    expect(await addedAt(zitadel, { instanceId, domain: names.at(-1)! })).toBeDefined();
  } finally {
    for (const trustedDomain of names)
      await instances.removeTrustedDomain({ trustedDomain }).catch(() => undefined);
    await api.admin.removeOrg({ orgId: organizationId });
  }
});
