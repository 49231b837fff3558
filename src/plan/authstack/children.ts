import { AUTH_STACK, EXTERNAL_SECRET, STACK_LABEL } from '../../api/authstack/kinds.ts';
import type { Stage } from '../../api/authstack/steps.ts';
import { SECRET } from '../../api/builtin.ts';
import { digest } from '../../api/fingerprint.ts';
import { ADOPT } from '../../api/kind.ts';
import type { Change, Verb } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, manifest, matchesLabels, type KubeObject, type Manifest } from '../../api/resource.ts';
import { requireNoOtherModule } from '../secret-owners.ts';
import { isMap } from '../status.ts';
import type { Located, Place } from './observation.ts';
import type { Stack } from './stack.ts';

const HOME_LABEL = 'authloom.io/stack-namespace';
const STAGE_LABEL = 'authloom.io/stage';
export const APPLIED = 'authloom.io/applied';
/** Tells what Authloom made from what it only adopted. */
export const MADE = 'authloom.io/made';

/** An object that a stack keeps. */
export interface Child extends Located {
  fields?: object;
  annotations?: Record<string, string>;
  /** Set when it is created, and left alone afterwards. */
  initialAnnotations?: Record<string, string>;
  /** What it should hold is not known now, so one that exists stays as it is. */
  createOnly?: boolean;
  /** It is written before the others of its stage. */
  first?: boolean;
  /** For an ExternalSecret: it never changes a Secret that exists. */
  immutable?: boolean;
  /** One that someone else made is used as it is. */
  shared?: boolean;
  /** Written whatever `managementPolicies` says. */
  unpoliced?: boolean;
  /** The Secret that its controller makes. */
  secret?: Located;
}

export function secretChild(name: string, place: Place, values: Record<string, string>): Child {
  const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return { type: SECRET, name, ...place, fields: { data: Object.fromEntries(data) as object } };
}

export const selectorOf = (stack: Stack, stage: Stage): Record<string, string> => ({
  [STACK_LABEL]: stack.name,
  [HOME_LABEL]: stack.home,
  [STAGE_LABEL]: stage,
});

/** What Crossplane made for a stack of this name has its two labels, and is adopted. */
export function belongsTo(stack: Stack, { metadata: { labels = {} } }: KubeObject): boolean {
  return matchesLabels(labels, stack.marks) && (labels[HOME_LABEL] ?? stack.home) === stack.home;
}

/** Unless the stack adopts it. What has another stack's label is never adopted. */
function refuseTakeover({ adopts, name }: Stack, found: KubeObject, fact: string, ways: string): void {
  if (found.kind === SECRET.kind) requireNoOtherModule(AUTH_STACK, found);
  if ((found.metadata.labels?.[STACK_LABEL] ?? name) !== name)
    throw stall('Conflict', `${fact} Delete it, or ${ways}.`);
  if (!adopts)
    throw stall('AdoptionRequired', `${fact} Delete it, ${ways}, or annotate this stack with ${ADOPT}=true.`);
}

/** Whether the ExternalSecret of the same name made this Secret. */
export const isFetched = ({ metadata }: KubeObject): boolean =>
  metadata.ownerReferences?.some(
    ({ kind, name }) => kind === EXTERNAL_SECRET.kind && name === metadata.name,
  ) ?? false;

/** An ExternalSecret overwrites whatever Secret has its name. */
export function checkFetchTarget(stack: Stack, child: Child, secret: KubeObject | undefined): void {
  if (!secret || child.immutable || isFetched(secret)) return;
  const fact = `${describe(secret, child)} exists and is not this stack's, and an ExternalSecret would overwrite it.`;
  refuseTakeover(stack, secret, fact, 'choose another name');
}

export function manifestOf(stack: Stack, stage: Stage, child: Child, found?: KubeObject): Manifest {
  const { type, name, namespace, fields = {} } = child;
  const labels = { ...stack.spec.labels, ...stack.marks, ...selectorOf(stack, stage) };
  const initial = { [MADE]: 'true', ...child.initialAnnotations };
  const had = found ? { [MADE]: 'false', ...found.metadata.annotations } : initial;
  const kept = Object.fromEntries(Object.entries(had).filter(([key]) => key in initial));
  // A field that we stop sending is noticed by this alone. A Secret's data stays out of it.
  const applied = digest([labels, child.annotations, { ...fields, data: undefined }]);
  const annotations = { ...kept, ...child.annotations, [APPLIED]: applied };
  return manifest(type, { name, namespace, labels, annotations }, fields);
}

/** Whether `actual` holds all of `wanted`. It may hold more, such as the server's defaults. */
export function holds(actual: unknown, wanted: unknown): boolean {
  if (wanted === undefined || wanted === null) return true;
  if (Array.isArray(wanted)) {
    const items: unknown[] = Array.isArray(actual) ? actual : [];
    return items.length === wanted.length && wanted.every((item, at) => holds(items[at], item));
  }
  if (isMap(wanted))
    return Object.entries(wanted).every(([key, value]) =>
      holds(isMap(actual) ? actual[key] : undefined, value),
    );
  // Controllers written in Go rewrite durations, and drop empty values.
  return actual === wanted || (wanted === '1h' && actual === '1h0m0s') || (actual === undefined && !wanted);
}

/** Where a child differs from its manifest. A Secret's data is only named. */
export function changesTo(found: KubeObject, { metadata, ...fields }: Manifest): Change[] {
  const within = (from: unknown, to: unknown, path: string[]): Change[] => {
    if (holds(from, to)) return [];
    if (!isMap(to)) return [{ field: path.join('.'), ...(path[0] !== 'data' && { from, to }) }];
    return Object.entries(to).flatMap(([key, value]) =>
      within(isMap(from) ? from[key] : undefined, value, [...path, key]),
    );
  };
  const { [APPLIED]: _applied, ...annotations } = metadata.annotations ?? {};
  return within(found, { ...fields, metadata: { labels: metadata.labels, annotations } }, []);
}

export function actionFor(stack: Stack, stage: Stage, child: Child, found?: KubeObject): Verb | undefined {
  const may = (policy: 'Create' | 'Update'): boolean =>
    child.unpoliced || allows(stack.spec.managementPolicies, policy);
  if (!found) return may('Create') ? 'create' : undefined;
  const isOwn = belongsTo(stack, found);
  if (!isOwn && child.shared) return undefined;
  if (!isOwn) {
    const labels = Object.entries(stack.marks).map(([key, value]) => `${key}=${value}`);
    const fact = `${describe(child.type, child)} exists and is not this stack's, so it is left alone.`;
    refuseTakeover(stack, found, fact, `hand it over with the labels ${labels.join(' and ')}`);
  }
  if (child.createOnly || found.metadata.deletionTimestamp || !may('Update')) return undefined;
  if (!isOwn) return 'adopt';
  return holds(found, manifestOf(stack, stage, child, found)) ? undefined : 'update';
}
