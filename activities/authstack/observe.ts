// Reads what a planner asks about. The names of most things follow from others, so it is read in rounds.
import { randomBytes } from 'node:crypto';
import semver from 'semver';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import { CRD, NAMESPACE } from '../../src/api/builtin.ts';
import { objectKey, queryKey } from '../../src/api/fingerprint.ts';
import { crdNameOf } from '../../src/api/kind.ts';
import { Problem, retry, waitFor } from '../../src/api/problem.ts';
import type { Helm } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import { objectsIn, revisionsOf } from '../../src/clients/helm/records.ts';
import { targetOf } from '../../src/clients/helm/target.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { conceal, scrub, secretFingerprint } from '../../src/clients/secrecy.ts';
import type { Observation, Source } from '../../src/plan/authstack/observation.ts';
import { stackOf } from '../../src/plan/authstack/stack.ts';
import { sensitiveValuesOf } from '../../src/plan/authstack/value-facts.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';

export interface Clients {
  kube: TrackedKube;
  helm: Helm;
  stackNamespaces?: string[];
}

const UNREAD = retry('Unread', 'This has not been read yet.');

/** Each question is read once. Until its answer is in, it throws like one that could not be read. */
class Answers {
  private readonly known = new Map<string, () => unknown>();
  private readonly reading = new Map<string, Promise<unknown>>();

  to<T>(question: string, read: () => Promise<T>): T {
    const answer = this.known.get(question);
    if (answer) return answer() as T;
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
    try {
      const value = await read();
      this.known.set(question, () => value);
    } catch (error) {
      this.known.set(question, () => {
        throw error;
      });
    }
  }
}

async function versionOf(cluster: Kube): Promise<string> {
  const { gitVersion } = await cluster.send<{ gitVersion: string }>(
    { verb: 'get', type: NAMESPACE, target: "the cluster's version" },
    { method: 'GET', path: '/version' },
  );
  return semver.coerce(gitVersion)?.version ?? gitVersion;
}

/** Gives what a pure function makes of the stack and its world, by default at the site in its status. */
export function observe<T>(
  { kube, helm, stackNamespaces }: Clients,
  object: AuthStack,
  planner: (seen: Observation) => T,
): Promise<T> {
  const [answers, declared, now] = [new Answers(), stackOf(object), Date.now()];
  sensitiveValuesOf(declared).forEach(conceal);
  // Its ending has each class of character that a complexity policy can ask for.
  const newPassword = `${randomBytes(27).toString('base64url')}-aZ7`;

  function at({ namespace, kubeconfig }: Pick<Site, 'namespace' | 'kubeconfig'>): Observation {
    const way = JSON.stringify(kubeconfig ?? null);
    const release = { name: declared.release, namespace };
    function onTarget<A>(question: string, read: (cluster: Kube) => Promise<A>): A {
      const cluster = kubeconfig ? answers.to(way, () => targetOf(kube, kubeconfig)) : kube;
      return answers.to(`${way} ${question}`, () => read(cluster));
    }
    function fromCluster<A>(
      { type, quiet, ...place }: Source,
      key: string,
      read: (cluster: Kube) => Promise<A>,
    ): A {
      const ask = (cluster: Kube): Promise<A> =>
        (quiet ? untracked(() => read(cluster)) : read(cluster)).catch((error: unknown) => {
          if (!(error instanceof Problem) || !hasReason(error, 'CrdMissing')) throw error;
          throw waitFor(objectKey(CRD, { name: crdNameOf(type) }), error.reason, error.message);
        });
      const question = `${key} ${!!quiet}`;
      return place.onTarget && kubeconfig ? onTarget(question, ask) : answers.to(question, () => ask(kube));
    }
    return {
      object,
      stack: { ...declared, namespace },
      remote: kubeconfig !== undefined,
      now,
      newPassword,
      settings: { stackNamespaces, helmDeadlineMs: helm.deadlineMs },
      at,
      get: (where) =>
        fromCluster(where, objectKey(where.type, where), (cluster) => cluster.get(where.type, where)),
      list({ type, onTarget, quiet, ...query }) {
        return fromCluster({ type, onTarget, quiet }, queryKey(type, query), (cluster) =>
          cluster.list(type, query),
        );
      },
      revisions: () =>
        onTarget(`revisions ${namespace}`, (cluster) => revisionsOf({ ...release, kube: cluster })),
      objectsOf: ({ manifest }) => answers.to(manifest, async () => objectsIn(manifest)),
      lastLockedRevision: () =>
        onTarget(`lock ${namespace}`, (cluster) =>
          new ReleaseLock({ ...release, kube: cluster }).requireFree(),
        ).abandoned,
      onlyChart: () => answers.to('only chart', () => helm.chart.only()),
      chart: (version) => answers.to(`chart ${version}`, () => helm.chartFacts(version)),
      clusterVersion: () => onTarget('version', versionOf),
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
