// What can be read from the objects that the chart has rendered.
import { chartKindOf } from '../../api/authstack/kinds.ts';
import { SECRET } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import type { KubeObject, Manifest } from '../../api/resource.ts';
import { isMap } from '../status.ts';
import type { InputSecret } from './observation.ts';
import { listAt, textAt, valueAt } from './values.ts';

const CHART_JOBS = ['init', 'setup', 'cleanup'];

export const hooksOf = ({ metadata }: Manifest): string[] =>
  metadata.annotations?.['helm.sh/hook']?.split(',').map((hook) => hook.trim()) ?? [];

export const isAppliedIn = (object: Manifest, run: 'install' | 'upgrade'): boolean =>
  hooksOf(object).length === 0 || hooksOf(object).some((hook) => hook.endsWith(`-${run}`));

type Workload = Manifest | KubeObject;

const podSpecOf = (object: Workload): unknown =>
  valueAt(object, 'spec.template.spec') ?? (valueAt(object, 'spec.containers') ? object.spec : undefined);

const containersOf = (object: Workload): unknown[] =>
  ['initContainers', 'containers'].flatMap((list) => listAt(podSpecOf(object), list));

export interface SecretUse extends InputSecret {
  optional: boolean;
  variable?: string;
}

/** One for each key that is named, and one without a key for a Secret that is read whole. */
function usesOf(ref: unknown, purpose: string, variable?: string): SecretUse[] {
  const name = textAt(ref, 'secretName') ?? textAt(ref, 'name');
  const items = listAt(ref, 'items');
  const optional = valueAt(ref, 'optional') === true;
  const keys = (items.length > 0 ? items : [ref]).map((item) => textAt(item, 'key'));
  return name ? keys.map((key) => ({ name, key, purpose, optional, variable })) : [];
}

/** The Secrets that a pod, or a workload's pods, read at their start. */
export function secretsReadBy(object: Workload): SecretUse[] {
  const each = (list: string): unknown[] => containersOf(object).flatMap((one) => listAt(one, list));
  const variables = each('env').flatMap((entry) => {
    const variable = textAt(entry, 'name');
    return usesOf(valueAt(entry, 'valueFrom.secretKeyRef'), `for ${variable}`, variable);
  });
  const whole = each('envFrom').flatMap((entry) => usesOf(valueAt(entry, 'secretRef'), 'for variables'));
  const volumes = listAt(podSpecOf(object), 'volumes').flatMap((volume) =>
    [volume, ...listAt(volume, 'projected.sources')].flatMap((source) =>
      usesOf(valueAt(source, 'secret'), `for the volume ${textAt(volume, 'name')}`),
    ),
  );
  return [...variables, ...whole, ...volumes];
}

/** The Secrets that a Job writes with kubectl, as the chart's setup does with the first credentials. */
export const secretsStoredBy = (object: Manifest): string[] =>
  containersOf(object).flatMap((container) => {
    const text = ['command', 'args'].flatMap((list) => listAt(container, list)).join(' ');
    return [...text.matchAll(/create secret \w+ ["']?([\w.-]+)/g)].map(([, name = '']) => name);
  });

/**
 * It errs towards yes: Helm then runs, and a pod that lacks the Secret says so. A controller's Secret is named in its
 * object's spec, as a Certificate's is, or after the object, as a database's is.
 */
export function mayMake(object: Manifest, secret: string): boolean {
  const { kind, metadata, spec } = object;
  if (kind === SECRET.kind) return metadata.name === secret;
  // Only the chart's own Jobs are known to do no more than their commands say.
  if (kind === 'Job' && !CHART_JOBS.includes(metadata.labels?.['app.kubernetes.io/component'] ?? ''))
    return true;
  if (podSpecOf(object)) return secretsStoredBy(object).includes(secret);
  if (chartKindOf(object)) return listAt(spec, 'tls').some((tls) => textAt(tls, 'secretName') === secret);
  return secret.startsWith(metadata.name) || canonical(spec).includes(JSON.stringify(secret));
}

/** A Secret's values in base64, as the API server will hold them. */
export function dataOf({ data, stringData }: Manifest): Record<string, string> {
  const texts = Object.entries(isMap(stringData) ? stringData : {});
  const encoded = texts.map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  return { ...(isMap(data) && data), ...Object.fromEntries(encoded) } as Record<string, string>;
}
