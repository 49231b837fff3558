import { jetstreamManager } from '@nats-io/jetstream';
import { planFor } from '../../../activities/core/observe.ts';
import { signingKeyActivities } from '../../../activities/nats/signing-key.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES, refOf } from '../../../src/api/kind.ts';
import { NO_NATS_LIMITS } from '../../../src/api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  CREDS_KEY,
  MANAGED,
  NATS_CLUSTER,
  SECRET_TYPE,
  SIGNING_KEY,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { Problem, tried } from '../../../src/api/problem.ts';
import { secretValue } from '../../../src/clients/kube/secrets.ts';
import { formatCreds, issueCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey, type Key } from '../../../src/clients/nats/keys.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import type { Server } from '../../support/nats-servers.ts';
import { world } from './world.ts';

/** Creds that someone makes without Authloom. */
export const credsOf = (account: string, signer: Key, nats: object = NO_NATS_LIMITS, name = 'someone') =>
  formatCreds(issueCreds({ name, nats: { ...nats, issuer_account: account } }, createKey('user'), signer));

/** Whether a message that a client publishes comes back to it under another subject. */
export const arrives = (server: Server, creds: string, subject: string, as: string) =>
  server.as(creds, async (connection) => {
    const messages = connection.subscribe(as);
    connection.publish(subject);
    await connection.flush();
    return messages.getReceived() > 0;
  });

/** The bytes on disk that a client is told that its account may use. */
export const storageOf = (server: Server, creds: string) =>
  server.as(creds, async (connection) =>
    (await jetstreamManager(connection, { checkAPI: false })).getAccountInfo().then(
      ({ limits }) => limits.max_storage,
      (error) => (/not enabled/.test(String(error)) ? 'none' : Promise.reject(error)),
    ),
  );

function assign(into: any, fields: object) {
  for (const [key, value] of Object.entries(JSON.parse(JSON.stringify(fields)))) {
    if (value === null) Reflect.deleteProperty(into, key);
    else into[key] = value;
  }
}

/** The real activities over objects in memory, against a real server. */
export async function liveWorld(server: Server) {
  const { servers, services, kube, add, addSeed, modules } = world();
  servers.alpha = server.provider();
  modules.AccountSigningKey = signingKeyActivities(services);
  const natsClusterRef = { name: 'alpha', namespace: 'n' };
  (await kube.get(NATS_CLUSTER, natsClusterRef)).metadata.annotations[ALLOWED_NAMESPACES] = '*';
  add(NAMESPACE, 'other', { namespace: undefined });

  /** One pass, as the loop makes it. Gives its steps and its problem. */
  async function pass(object: any) {
    const { planners, effects } = modules[object.kind];
    const ran: string[] = [];
    const write = (...findings: any[]) => {
      const { status, labels, annotations } = mergeFindings(...findings);
      assign((object.status ??= {}), status);
      assign(object.metadata.labels, labels);
      assign(object.metadata.annotations, annotations);
    };
    for (let round = 0; round < 6; round++) {
      const plan = await tried(() => planFor(planners[0], object, 'apply'));
      const {
        steps = [],
        problems: [problem] = [],
        ...rest
      }: any = plan instanceof Problem ? { problems: [plan] } : plan;
      write(rest.now);
      for (const step of steps) {
        write(step.before);
        const result = await effects[step.activity]?.(refOf(object), step.args);
        write(step.afterwards, result?.afterwards);
        ran.push(step.activity);
      }
      write(rest.afterwards);
      if (rest.again && steps.length > 0) continue;
      object.status.conditions = [
        { type: 'Ready', status: problem ? 'False' : 'True', reason: problem?.reason },
      ];
      return { ran, reason: problem?.reason as string | undefined, message: problem?.message as string };
    }
    throw new Error(`${object.metadata.name} does not converge: ${ran}`);
  }

  /** A pass that must end Ready, and leave nothing to push. */
  async function serve(object: any, spec?: object) {
    if (spec) object.spec = object.kind === ACCOUNT.kind ? { natsClusterRef, ...spec } : spec;
    const { reason, message } = await pass(object);
    if (reason) throw new Error(`${reason}: ${message}`);
    if ((await pass(object)).ran.includes('pushNatsAccount')) throw new Error('A second pass pushed again.');
    return object;
  }

  const declare = (name: string, spec: object, metadata: object = {}) =>
    add(ACCOUNT, name, metadata, { spec: { natsClusterRef, ...spec } });
  const creds = async ({ metadata: { name, namespace } }: any) =>
    secretValue(await kube.get(SECRET, { name: `${name}-nats-user-creds`, namespace }), CREDS_KEY)!;
  let users = 0;

  return {
    add,
    addSeed,
    kube,
    modules,
    pass,
    serve,
    declare,
    creds,
    idOf: (account: any): string => account.metadata.labels[ACCOUNT_ID],
    account: (name: string, spec: object = {}, metadata: object = {}) => serve(declare(name, spec, metadata)),
    key: (name: string, spec: object) => serve(add(SIGNING_KEY, name, {}, { spec })),

    /** The creds of a new User. */
    async user({ metadata: { name: accountName, namespace } }: any, spec: object = {}) {
      return creds(
        await serve(add(USER, `user-${++users}`, { namespace }, { spec: { accountName, ...spec } })),
      );
    },

    /** An Account that finds its seeds in Secrets. */
    found(name: string, keys: { root: Key; sign: Key }, spec: object = {}, metadata: object = {}) {
      const labels = { [ACCOUNT_ID]: keys.root.publicKey };
      for (const [role, key] of Object.entries(keys))
        addSeed(`${name}-ac-${role}`, key, {
          labels: { ...labels, [MANAGED]: 'true', [SECRET_TYPE]: `account-${role}` },
        });
      return declare(name, spec, { labels, ...metadata });
    },
  };
}
