import { readFileSync } from 'node:fs';
import { afterAll, beforeAll } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { planFor } from '../../../activities/core/observe.ts';
import { activities } from '../../../activities/provider/index.ts';
import { database } from '../../../sandbox/database/part.ts';
import type { Part } from '../../../sandbox/part.ts';
import { zitadel } from '../../../sandbox/zitadel/part.ts';
import { DELETION_POLICY, refOf, type Kind } from '../../../src/api/kind.ts';
import * as kinds from '../../../src/api/provider/kinds.ts';
import type { Name } from '../../../src/api/resource.ts';
import { TrackedKube } from '../../../src/clients/kube/tracking.ts';
import { inStep } from '../../../src/clients/step.ts';
import { GrpcProxy } from '../../support/grpc-proxy.ts';
import { OwnServers } from '../../support/own-servers.ts';
import { cluster, sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';
import { zitadelClient, type ZitadelAccess } from '../../support/zitadel.ts';

export const KINDS = [
  kinds.TRUSTED_DOMAIN,
  kinds.SMTP_CONFIG,
  kinds.INSTANCE,
  kinds.PROVIDER_CONFIG,
  kinds.CLUSTER_PROVIDER_CONFIG,
];

export { cluster };
export const worker = new TestWorker(sandbox, ['provider']);
export const servers = new OwnServers();

/** The ProviderConfig that `tenant` makes. */
export const providerConfigRef = { kind: 'ProviderConfig', name: 'zitadel' };

export const ownZitadel = (): ZitadelAccess => ({
  url: servers.env.ZITADEL_URL,
  token: readFileSync(servers.env.ZITADEL_PAT_FILE, 'utf8').trim(),
});

export const instanceIdOf = async (access: ZitadelAccess) =>
  (await zitadelClient(AdminServiceDefinition, access).getMyInstance({})).instance!.id;

/** A ProviderConfig's JSON. */
export const credentialsFor = ({ url, token }: ZitadelAccess, fields: object = { access_token: token }) =>
  JSON.stringify({ domain: new URL(url).hostname, port: new URL(url).port, insecure: true, ...fields });

const made: [Kind, Name][] = [];
const proxies: GrpcProxy[] = [];
const modules = activities({ kube: new TrackedKube(sandbox.kube.transport), runs: worker } as any);

export const removeAfterwards = (kind: Kind, name: Name) => made.push([kind, name]);

/** Applies an object, and gives its name. It is removed after the file's last test. */
export async function put(kind: Kind, metadata: any, spec: object, as = cluster): Promise<Name> {
  const name = { name: metadata.name, namespace: metadata.namespace };
  await as.apply(kind, metadata, { spec });
  made.push([kind, name]);
  return name;
}

export const emptyNamespace = () => cluster.namespace('provider');

export const fromSecret = (secret: Name) => ({
  credentials: { source: 'Secret', secretRef: { ...secret, key: 'credentials' } },
});

/** A namespace with a ProviderConfig and its Secret, which share one name. It reaches Zitadel through a proxy. */
export async function tenant() {
  const namespace = await emptyNamespace();
  const config = { namespace, name: providerConfigRef.name };
  const proxy = await GrpcProxy.start(ownZitadel().url);
  proxies.push(proxy);
  const credentials = credentialsFor({ ...ownZitadel(), url: proxy.url });
  const setCredentials = (json = credentials) => cluster.putSecret(config, { credentials: json });
  await setCredentials();
  await put(kinds.PROVIDER_CONFIG, config, fromSecret(config));
  return { namespace, config, proxy, setCredentials };
}

/** The plan that a pass, the sweep and `authloom plan` would get for the object. */
export const planOf = (kind: Kind, object: any) =>
  planFor(
    modules.planners!.find((planner) => planner.kind === kind)!,
    object,
    'apply',
  );

/** Starts one attempt at a step, which the test can give up on as Temporal would. */
export function attemptAt({ activity, args }: any, object: any) {
  const over = new AbortController();
  const step = { workflowId: 'test', signal: () => over.signal, report() {}, async wake() {} };
  const effect: any = modules.effects[activity];
  const result = inStep(step, () => effect(refOf(object), args, { ids: {} }));
  return { result, giveUp: () => over.abort(new Error('given up')) };
}

export const examine = () => modules.examine!();

/** A worker, and a Zitadel that no other file uses. */
export function useProviderWorker(...more: Part[]) {
  useProviderServers(database, zitadel, ...more);
  beforeAll(() => worker.start());
}

/** For a file that starts the worker itself. */
export function useProviderServers(...parts: Part[]) {
  beforeAll(() => servers.start(...parts));
  afterAll(async () => {
    try {
      await Promise.all(
        made.map(async ([kind, name]) => {
          await cluster.annotate(kind, name, { [DELETION_POLICY]: 'orphan' }).catch(() => undefined);
          await cluster.remove(kind, name);
        }),
      );
    } finally {
      for (const proxy of proxies) proxy.close();
      await Promise.all([worker.close(), servers.close(), modules.close!()]);
    }
  });
}
