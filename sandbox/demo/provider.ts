import { readFileSync } from 'node:fs';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { SECRET } from '../../src/api/builtin.ts';
import { INSTANCE, TRUSTED_DOMAIN, observedId } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import { conditionOf, manifest } from '../../src/api/resource.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import type { Scene } from './scene.ts';

const namespace = 'shop';
const DOMAIN = 'login.shop.example.com';

export const providerScene: Scene = {
  title: 'A Zitadel that you already run: objects wait for credentials, and wake when they arrive',
  async play({ sandbox, say, proved, applyExample, follow, showHistory }) {
    const { ZITADEL_URL: url = '', ZITADEL_PAT_FILE: patFile = '' } = sandbox.env;
    const token = readFileSync(patFile, 'utf8').trim();
    const instance = { namespace, name: 'existing' };
    const domain = { namespace, name: 'login' };

    await applyExample('provider');
    await follow(INSTANCE, instance, async () =>
      conditionOf(await sandbox.kube.get(INSTANCE, instance), 'Ready'),
    );

    say(`Creating the Secret ${namespace}/zitadel-credentials.`);
    const { hostname, port } = new URL(url);
    const credentials = JSON.stringify({ domain: hostname, port, insecure: true, access_token: token });
    await sandbox.apply([
      manifest(SECRET, { namespace, name: 'zitadel-credentials' }, { stringData: { credentials } }),
    ]);
    const id = await follow(INSTANCE, instance, async () =>
      observedId(await sandbox.kube.get<Instance>(INSTANCE, instance)),
    );

    const zitadel = new Zitadel({ url }, { type: 'token', token }, patFile).service(
      InstanceServiceDefinition,
    );
    await follow(TRUSTED_DOMAIN, domain, async () =>
      (await zitadel.listTrustedDomains({ instanceId: id })).trustedDomain.some(
        (entry) => entry.domain === DOMAIN,
      ),
    );
    proved(`Zitadel lists ${DOMAIN} as trusted by instance ${id}.`);
    showHistory(TRUSTED_DOMAIN, domain);
  },
};
