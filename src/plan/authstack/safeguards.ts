// What is added to any values, the user's own too, so that the chart's setup loses and publishes nothing, and pods
// follow their Secrets. These are left out when values are compared, so they alone never cause an upgrade.
import type { Values } from '../../api/authstack/release.ts';
import { isMap } from '../status.ts';
import { ADMIN_PASSWORD_SECRET } from './stack.ts';
import { ADMIN_PASSWORD_VARIABLE, listAt, merge, textAt, valueAt } from './values.ts';

// Optional, so that Zitadel's pods still start once the Secret has been put away.
const PASSWORD = {
  name: ADMIN_PASSWORD_VARIABLE,
  valueFrom: { secretKeyRef: { name: ADMIN_PASSWORD_SECRET, key: 'password', optional: true } },
};

/** Also where the spec asks for it: only a new database reads it. */
const isOurPassword = (entry: unknown): boolean =>
  textAt(entry, 'name') === PASSWORD.name &&
  textAt(entry, 'valueFrom.secretKeyRef.name') === ADMIN_PASSWORD_SECRET;

export const withAdminPassword = (values: Values): Values =>
  merge(values, { env: [...listAt(values, 'env'), PASSWORD] });

const IMAGE_CHECK = 'authloom-pull-kubectl';
const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
};

/** The image that the chart's setup stores the credentials with. */
function kubectlImageOf(values: Values, clusterVersion: string): string {
  const [earlier, image] = ['setupJob.machinekeyWriter.image', 'tools.kubectl.image'];
  const repository = textAt(values, `${earlier}.repository`);
  if (repository) return `${repository}:${textAt(values, `${earlier}.tag`) ?? clusterVersion}`;
  const registry = textAt(values, 'imageRegistry') ?? 'docker.io';
  const tag = textAt(values, `${image}.tag`) ?? clusterVersion;
  return `${registry}/${textAt(values, `${image}.repository`) ?? 'alpine/k8s'}:${tag}`;
}

/** The setup makes the only credentials, so it must not start before the image that stores them is on its node. */
export function withImageCheck(values: Values, clusterVersion: string): Values {
  const security = valueAt(values, 'securityContext');
  const check = {
    name: IMAGE_CHECK,
    image: kubectlImageOf(values, clusterVersion),
    imagePullPolicy: textAt(values, 'tools.kubectl.image.pullPolicy') ?? 'IfNotPresent',
    command: ['sh', '-c', 'true'],
    securityContext: merge(RESTRICTED, isMap(security) ? security : undefined),
    resources: valueAt(values, 'setupJob.resources') ?? {},
  };
  return merge(values, {
    setupJob: { initContainers: [...listAt(values, 'setupJob.initContainers'), check] },
  });
}

const CHART_DEADLINE_S = 300;
const JOBS = ['initJob', 'setupJob'];

/** Kubernetes would otherwise end a long migration while Helm still waits for it. */
export function withJobDeadlines(values: Values, helmTimeoutMs: number): Values {
  const activeDeadlineSeconds = Math.ceil(helmTimeoutMs / 1000);
  const unset = JOBS.filter((job) => !valueAt(values, `${job}.activeDeadlineSeconds`));
  const longer = activeDeadlineSeconds > CHART_DEADLINE_S ? unset : [];
  return merge(values, ...longer.map((job) => ({ [job]: { activeDeadlineSeconds } })));
}

const SECRET_VERSIONS = 'authloom.io/secrets';

function withPodAnnotation(values: Values, text: string | undefined): Values {
  const podAnnotations = { [SECRET_VERSIONS]: text };
  return merge(values, { podAnnotations, login: { podAnnotations } });
}

export const withSecretVersions = (values: Values, versions: Map<string, string>): Values =>
  withPodAnnotation(values, [...versions].map((entry) => entry.join('=')).join(' '));

export function secretVersionsIn({ podAnnotations }: Values): Map<string, string> {
  const text = isMap(podAnnotations) ? String(podAnnotations[SECRET_VERSIONS]) : '';
  return new Map([...text.matchAll(/(\S+)=(\S+)/g)].map(([, name = '', version = '']) => [name, version]));
}

/** For comparing: the lists and maps are there afterwards, also if they were not before. */
export function withoutSafeguards(values: Values): Values {
  const env = listAt(values, 'env').filter((entry) => !isOurPassword(entry));
  const initContainers = listAt(values, 'setupJob.initContainers').filter(
    (container) => textAt(container, 'name') !== IMAGE_CHECK,
  );
  const deadlines = JOBS.map((job) => ({ [job]: { activeDeadlineSeconds: undefined } }));
  return merge(withPodAnnotation(values, undefined), { env, setupJob: { initContainers } }, ...deadlines);
}
