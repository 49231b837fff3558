// All that the planners know of the world.
import { RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import type { ChartFacts, ReleaseWish, Revision, Values } from '../../api/authstack/release.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import type { Site } from '../../api/authstack/status.schema.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey, type Query } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, waitFor } from '../../api/problem.ts';
import type { ManagedObject } from '../../api/provider/managed-kind.ts';
import { describe, type KubeObject, type Manifest, type Name, type Resource } from '../../api/resource.ts';
import type { Stack } from './stack.ts';

export interface Place {
  namespace?: string;
  /** On the target cluster, and not on the AuthStack's own. */
  onTarget?: boolean;
}

export interface Source extends Place {
  type: Resource;
  /** Its changes wake nobody. */
  quiet?: boolean;
}

export type Located = Source & Name;

/** Someone who calls the stack's Zitadel. It is secret. */
export interface Caller {
  /** A ProviderConfig's JSON, without its credential. */
  access: object;
  type: 'pat' | 'key';
  value: string;
}

/** A PAT or a key, as Zitadel lists it. */
export interface Listed {
  id: string;
  issuedAt: number;
  expiresAt: number;
}

/**
 * A stack and its world at one moment: each question has one answer, and asking changes nothing. What could not be read
 * throws its Problem, and so holds up only the parts of a plan that ask for it.
 */
export interface Observation {
  object: AuthStack;
  stack: Stack;
  /** The Helm values that the spec asks for. */
  values: Values;
  /** Whether the target is another cluster. */
  remote: boolean;
  now: number;
  /** For a Secret that has none yet. */
  newPassword: string;
  settings: { stackNamespaces?: string[]; helmDeadlineMs: number; helmTimeoutMs: number };
  /** The same moment, with the stack at another site than the one in its status. */
  at(site: Pick<Site, 'namespace' | 'kubeconfig'>): Observation;
  get<T extends KubeObject = KubeObject>(where: Located): T | undefined;
  /** Empty for a kind whose CRD is not installed. */
  list<T extends KubeObject = KubeObject>(query: Source & Query): T[];
  /** The resources of the provider's managed kinds, whatever their Zitadel. Their changes wake nobody. */
  managed(): ManagedObject[];
  /** Oldest first. */
  revisions(): Revision[];
  /** Of a revision without its hooks, or of one hook. */
  objectsOf(part: Pick<Revision, 'manifest'>): Manifest[];
  /** The revision that a dead Helm of ours was writing. It throws a wait while one may be alive. */
  lastLockedRevision(): number | undefined;
  /** Set if `--chart` is a folder. */
  onlyChart(): ChartFacts | undefined;
  chart(version: string): ChartFacts;
  /** With the hooks. It throws if the chart refuses the values. */
  render(wish: ReleaseWish): Manifest[];
  /** The object as it would be with these fields written over it. Undefined where a command may not ask. */
  previewMerge(where: Located, object: Manifest): KubeObject | undefined;
  /** The end of a container's log, on the target. It is not scrubbed. */
  logOf(pod: Name, container: string): string;
  /** `access` is a ProviderConfig's JSON. A command never asks: its files could send the PAT anywhere. */
  refusesPat(access: object, pat: string): boolean;
  /** The caller's ID, or undefined if Zitadel refuses it. In a command, these three throw. */
  userOf(caller: Caller): string | undefined;
  machineNamed(caller: Caller, username: string): string | undefined;
  issuedTo(caller: Caller, userId: string, type: Caller['type']): Listed[];
  clusterVersion(): string;
  heldSecrets(wanted: Name[]): Plan;
  fingerprint(secret: string, salt: string): string;
  /** A Secret's value, which `scrub` hides from then on. */
  valueIn(secret: Secret | undefined, key: string): string | undefined;
  scrub(text: string, alsoHide?: string[]): string;
}

export const onTarget = ({ namespace }: Stack): Place => ({ namespace, onTarget: true });
export const atHome = ({ home }: Stack): Place => ({ namespace: home });

/** For an optional kind: where its CRD is not installed, there is no such object. */
export function ifServed<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (error instanceof Problem && error.reason === 'CrdMissing') return undefined;
    throw error;
  }
}

export function ofRelease<T extends KubeObject>(seen: Observation, type: Resource): T[] {
  const labels = { [RELEASE_LABEL]: seen.stack.release };
  return seen.list<T>({ type, ...onTarget(seen.stack), labels, quiet: true });
}

/** From the install namespace. */
export const secretNamed = (seen: Observation, name: string | undefined): Secret | undefined =>
  name ? seen.get<Secret>({ type: SECRET, name, ...onTarget(seen.stack) }) : undefined;

export const installedValue = (seen: Observation, name?: string, key = ''): string | undefined =>
  seen.valueIn(secretNamed(seen, name), key);

export interface InputSecret {
  name: string;
  key?: string;
  purpose: string;
}

/** Waits for a Secret, by default of the install namespace, and for its key if one is named. */
export function neededSecret(seen: Observation, input: InputSecret, place = onTarget(seen.stack)): Secret {
  const { name, key, purpose } = input;
  const where = { type: SECRET, name, ...place };
  const secret = seen.get<Secret>(where);
  if (secret && (!key || secret.data?.[key])) return secret;
  const lack = secret
    ? `has no value for the key "${key}". Add it`
    : `does not exist. Create it${key ? ` with the key "${key}"` : ''}`;
  throw waitFor(
    objectKey(SECRET, where),
    'SecretMissing',
    `${describe(SECRET, where)} (${purpose}) ${lack}.`,
  );
}

export const neededValue = (seen: Observation, input: Required<InputSecret>, place?: Place): string =>
  seen.valueIn(neededSecret(seen, input, place), input.key) ?? '';
