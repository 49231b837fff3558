// Reads what a planner asks about. The names of most things follow from others, so it is read in rounds.
import { randomBytes } from 'node:crypto';
import semver from 'semver';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import { CRD, NAMESPACE } from '../../src/api/builtin.ts';
import { digest, objectKey, queryKey, type Query } from '../../src/api/fingerprint.ts';
import { crdNameOf, type Kind } from '../../src/api/kind.ts';
import { Problem, retry, wait, waitFor } from '../../src/api/problem.ts';
import type { ManagedObject } from '../../src/api/provider/managed-kind.ts';
import { MANAGED_KINDS } from '../../src/api/provider/objects/index.ts';
import type { KubeObject, Resource } from '../../src/api/resource.ts';
import type { Helm, Release } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import { objectsIn, revisionsOf } from '../../src/clients/helm/records.ts';
import { targetOf } from '../../src/clients/helm/target.ts';
import { hasReason, unless } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { conceal, scrub, secretFingerprint } from '../../src/clients/secrecy.ts';
import { runningStep } from '../../src/clients/step.ts';
import { parseCredentials } from '../../src/clients/zitadel/credentials.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import type { ZitadelPool } from '../../src/clients/zitadel/zitadel.ts';
import type { Located, Observation, Source } from '../../src/plan/authstack/observation.ts';
import { stackOf } from '../../src/plan/authstack/stack.ts';
import { sensitiveValuesOf } from '../../src/plan/authstack/value-facts.ts';
import { helmValues } from '../../src/plan/authstack/values.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { issuedTo, machineNamed, userOf } from './zitadel-users.ts';

export interface Clients {
  kube: TrackedKube;
  helm: Helm;
  zitadels: ZitadelPool;
  stackNamespaces?: string[];
  inUse(kind: Kind): boolean;
}

const UNREAD = retry('Unread', 'This has not been read yet.');
const NOT_ASKED = wait('NotAsked', "Only the worker asks a stack's Zitadel about its credentials.");

/** Each question is read once. Until its answer is in, it throws like one that could not be read. */
class Answers {
  private readonly known = new Map<string, PromiseSettledResult<unknown>>();
  private readonly reading = new Map<string, Promise<unknown>>();

  to<T>(question: string, read: () => Promise<T>): T {
    const answer = this.known.get(question);
    if (answer?.status === 'fulfilled') return answer.value as T;
    if (answer) throw answer.reason;
    if (!this.reading.has(question)) this.reading.set(question, this.note(question, read));
    throw UNREAD;
  }

  /** Gives only what `planner` makes of an observation in which nothing that it asks is missing. */
  async settle<T>(planner: () => T): Promise<T> {
    for (; ; this.reading.clear()) {
      try {
        const result = planner();
        if (this.reading.size === 0) return result;
      } catch (error) {
        if (this.reading.size === 0) throw error;
      }
      await Promise.all(this.reading.values());
    }
  }

  private async note(question: string, read: () => Promise<unknown>): Promise<void> {
    const [answer] = await Promise.allSettled([read()]);
    this.known.set(question, answer);
  }
}

const getOrAwaitCrd = <T extends KubeObject>(cluster: Kube, where: Located): Promise<T | undefined> =>
  cluster.get<T>(where.type, where).catch((error: unknown) => {
    if (!(error instanceof Problem) || error.reason !== 'CrdMissing') throw error;
    throw waitFor(objectKey(CRD, { name: crdNameOf(where.type) }), error.reason, error.message);
  });

/** A built-in kind is always served, so a 404 for its list comes from something in between. */
async function listIfServed<T extends KubeObject>(cluster: Kube, type: Resource, query: Query): Promise<T[]> {
  const list = cluster.list<T>(type, query);
  return (await (type.group.includes('.') ? unlessUnserved(list) : list)) ?? [];
}

async function listManaged({ kube, inUse }: Clients): Promise<ManagedObject[]> {
  const lists = MANAGED_KINDS.filter(inUse).map((kind) => listIfServed<ManagedObject>(kube, kind, {}));
  return (await Promise.all(lists)).flat();
}

async function versionOf(cluster: Kube): Promise<string> {
  const { gitVersion } = await cluster.send<{ gitVersion: string }>(
    { verb: 'get', type: NAMESPACE, target: "the cluster's version" },
    { method: 'GET', path: '/version' },
  );
  return semver.coerce(gitVersion)?.version ?? gitVersion;
}

async function refusesPat(zitadels: ZitadelPool, access: object, pat: string): Promise<boolean> {
  const json = JSON.stringify({ ...access, access_token: pat });
  const { endpoint, credential, origin } = await parseCredentials(json, 'the admin PAT', {
    mayReadFiles: false,
  });
  return currentInstance(zitadels.connect(endpoint, credential, origin)).then(
    () => false,
    (error: unknown) => hasReason(error, 'ZitadelUnauthenticated') || Promise.reject(error),
  );
}

/** Gives what a pure function makes of the stack and its world, by default at the site in its status. */
export function observe<T>(
  clients: Clients,
  object: AuthStack,
  planner: (seen: Observation) => T,
): Promise<T> {
  const { kube, helm, zitadels, stackNamespaces } = clients;
  const [answers, declared, now] = [new Answers(), stackOf(object), Date.now()];
  sensitiveValuesOf(declared).forEach(conceal);
  // Its ending has each class of character that a complexity policy can ask for.
  const newPassword = `${randomBytes(27).toString('base64url')}-aZ7`;

  function ofZitadel<A>(question: unknown[], read: () => Promise<A>): A {
    if (!runningStep()) throw NOT_ASKED;
    return answers.to(digest(question), read);
  }

  function at({ namespace, kubeconfig }: Pick<Site, 'namespace' | 'kubeconfig'>): Observation {
    const way = JSON.stringify(kubeconfig ?? null);
    const stack = { ...declared, namespace };
    const target = (): Kube => (kubeconfig ? answers.to(way, () => targetOf(kube, kubeconfig)) : kube);
    function ofRelease<A>(question: string, read: (release: Release) => Promise<A>): A {
      const release = { name: stack.release, namespace, kube: target() };
      return answers.to(`${way} ${namespace} ${question}`, () => read(release));
    }
    function from<A>(
      { onTarget, quiet }: Partial<Source>,
      key: string,
      read: (cluster: Kube) => Promise<A>,
    ): A {
      const cluster = onTarget ? target() : kube;
      const question = `${cluster === kube ? '' : way} ${key} ${!!quiet}`;
      return answers.to(question, () => (quiet ? untracked(() => read(cluster)) : read(cluster)));
    }
    const clusterVersion = (): string => from({ onTarget: true }, 'version', versionOf);
    return {
      object,
      stack,
      values: helmValues(stack),
      remote: kubeconfig !== undefined,
      now,
      newPassword,
      settings: {
        stackNamespaces,
        helmDeadlineMs: helm.deadlineMs,
        helmTimeoutMs: helm.settings.helmTimeout,
      },
      at,
      get: (where) => from(where, objectKey(where.type, where), (cluster) => getOrAwaitCrd(cluster, where)),
      list: ({ type, onTarget, quiet, ...query }) =>
        from({ onTarget, quiet }, queryKey(type, query), (cluster) => listIfServed(cluster, type, query)),
      managed: () => answers.to('managed', () => untracked(() => listManaged(clients))),
      revisions: () => ofRelease('revisions', revisionsOf),
      objectsOf: ({ manifest }) => objectsIn(manifest),
      lastLockedRevision: () =>
        ofRelease('lock', (release) => new ReleaseLock(release).requireFree()).abandoned,
      onlyChart: () => answers.to('only chart', helm.onlyChart),
      chart: (version) => answers.to(`chart ${version}`, () => helm.chartFacts(version)),
      render(wish) {
        const version = clusterVersion();
        return objectsIn(
          ofRelease(`render ${digest(wish)}`, (release) => helm.render(release, wish, version)),
        );
      },
      previewMerge: (where, wanted) =>
        from(where, `merge ${digest(wanted)}`, (cluster) => {
          const preview = cluster.merge(where.type, wanted, { dryRun: true });
          return runningStep() ? preview : unless('Forbidden', preview);
        }),
      logOf: (pod, container) =>
        from({ onTarget: true }, `log ${pod.name} ${container}`, (cluster) => cluster.log(pod, container)),
      refusesPat: (access, pat) =>
        !!runningStep() &&
        answers.to(`pat ${digest([access, pat])}`, () => refusesPat(zitadels, access, pat)),
      userOf: (caller) => ofZitadel(['user', caller], () => userOf(caller)),
      machineNamed: (caller, name) => ofZitadel(['named', caller, name], () => machineNamed(caller, name)),
      issuedTo: (caller, userId, type) =>
        ofZitadel(['issued', caller, userId, type], () => issuedTo(caller, userId, type)),
      clusterVersion,
      heldSecrets: (wanted) =>
        answers.to(`held ${JSON.stringify(wanted)}`, () => planHeldSecrets(kube, object, wanted)),
      fingerprint: (secret, salt) =>
        answers.to(`fingerprint ${salt} ${secret}`, () => secretFingerprint(secret, salt)),
      valueIn: secretValue,
      scrub,
    };
  }
  const seen = at(object.status?.site ?? declared);
  return answers.settle(() => planner(seen));
}
