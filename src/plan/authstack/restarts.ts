// The login reads its PAT once, at its start. After a rotation its pods are replaced, which needs no run of Helm.
import type { CredentialName } from '../../api/authstack/kinds.ts';
import { DEPLOYMENT, POD } from '../../api/builtin.ts';
import type { Plan } from '../../api/plan.ts';
import { describe } from '../../api/resource.ts';
import { isMap } from '../status.ts';
import * as secrets from './bootstrap-secrets.ts';
import { ofRelease, onTarget, type Located, type Observation } from './observation.ts';
import { step, together } from './parts.ts';
import { secretsReadBy } from './rendered.ts';
import { lastGood } from './revisions.ts';
import { valueAt } from './values.ts';
import { isOfJob, type Deployment, type Pod } from './workloads.ts';

/** On a pod's template. Helm and the repair of drift leave alone what was only added. */
const markOf = (name: CredentialName): string => `authloom.io/rotated-${name}`;

function marksIn(deployment: Deployment): Record<string, unknown> {
  const annotations = valueAt(deployment, 'spec.template.metadata.annotations');
  return isMap(annotations) ? annotations : {};
}

export interface Restart {
  where: Located;
  deployment: Deployment;
  annotation: string;
  value: string;
}

const isBegun = ({ deployment, annotation, value }: Restart): boolean =>
  marksIn(deployment)[annotation] === value;

/** Of the release's Deployments that read a credential which a rotation has stored. */
function restartsFor(seen: Observation, name: CredentialName): Restart[] {
  const stored = secrets.storedIn(seen, name);
  const issued = secrets.issuedFactsOf(stored);
  const good = issued && lastGood(seen.revisions());
  if (!stored || !good) return [];
  // With the time, since the same one comes back after a visit to another database.
  const value = `${issued.id} ${new Date(secrets.writtenAt(stored)).toISOString()}`;
  return seen
    .objectsOf(good)
    .filter(({ kind }) => kind === DEPLOYMENT.kind)
    .filter((one) => secretsReadBy(one).some((use) => use.name === stored.secret.metadata.name))
    .flatMap(({ metadata }) => {
      const where = { type: DEPLOYMENT, name: metadata.name, ...onTarget(seen.stack) };
      const deployment = seen.get<Deployment>(where);
      return deployment ? { where, deployment, annotation: markOf(name), value } : [];
    });
}

export const dueRestarts = (seen: Observation): Restart[] =>
  secrets
    .credentialsOf(seen)
    .flatMap((name) => restartsFor(seen, name))
    .filter((restart) => !isBegun(restart));

export function planRestarts(seen: Observation): Plan {
  const targets = new Set(dueRestarts(seen).map(({ where }) => describe(DEPLOYMENT, where)));
  const restart = (target: string): Plan =>
    step('restartPods', 'update', target, {
      args: { target },
      summary: `Restart ${target}, so that it reads the new credential`,
    });
  return together(...[...targets].map(restart));
}

/** Its old pods serve, with a credential that works, until the new ones do. */
export const isRestarting = (seen: Observation, deployment: Deployment): boolean =>
  secrets
    .credentialsOf(seen)
    .some((name) => secrets.retiringOf(seen, name).length > 0 && markOf(name) in marksIn(deployment));

/** The Deployments of which a pod may still run with the old credential. */
export function deploymentsBehind(seen: Observation, name: CredentialName): string[] {
  const secret = secrets.slotOf(seen.stack, name).secret;
  const isOld = (pod: Pod, { annotation, value }: Restart): boolean =>
    !isOfJob(pod) &&
    pod.status?.phase === 'Running' &&
    pod.metadata.annotations?.[annotation] !== value &&
    secretsReadBy(pod).some((use) => use.name === secret);
  return restartsFor(seen, name)
    .filter((one) => !isBegun(one) || ofRelease<Pod>(seen, POD).some((pod) => isOld(pod, one)))
    .map(({ where }) => `the pods of ${describe(DEPLOYMENT, where)}`);
}
