import { ALLOWED_NAMESPACES, isPaused, type Kind } from '../kind.ts';
import { conditionOf, type KubeObject } from '../resource.ts';
import type { Fields, Values, ValuesOf } from './fields.ts';
import { UNINSTALLED, managed } from './kinds.ts';
import type { ConfigRef, Policy } from './schema.ts';

export const MANAGED_WORKFLOW = 'reconcileManaged';

/** The credential of a kind's things that can be rotated. */
export interface Rotates {
  /** Its key in `status.credentials`. */
  name: string;
  noun: string;
  /** Its key among the kind's `details`. */
  detail?: string;
  /** The thing stays, and `reissue` ends the old one. Otherwise a second thing is created, and the old one deleted later. */
  sole?: boolean;
}

/** All that a kind says of itself. `fields` are those of `forProvider`, under the provider's names. */
export interface Row<F extends Fields = Fields, R extends Fields = Fields> {
  /** Where it is not what English makes of the kind's name. */
  plural?: string;
  description: string;
  /** What Zitadel calls the thing. Two kinds with one noun stand for the same things. */
  noun: string;
  fields: F;
  /** What only status has. */
  reports?: R;
  /** The field by which people know it, if that is not `name`. Without one, or if it is personal, they get its ID. */
  nameField?: keyof F & string;
  /**
   * For a thing that has no ID of Zitadel's, but is addressed by its fixed fields: its external name, such as
   * `{orgId}_{projectId}_{roleKey}`. `{instanceId}` is always known.
   */
  externalName?: string | ((values: ValuesOf<F>) => string);
  /** The parts of Terraform's import ID, which has colons. By default `id` and `orgId`, or only `orgId`. */
  importName?: ('id' | (keyof F & string))[];
  /** With no `orgId`, the first of these fields that a reference fills in gives its organization. */
  orgFrom?: (keyof F & string)[];
  /** A policy, a text or a setting: one that is there already is taken over, where another namesake is refused. */
  setting?: boolean;
  /** It gives someone access, so its removal goes before all else, and a withdrawn consent ends it. */
  access?: boolean;
  /** The keys of its connection Secret, without `attribute.`, each with what it holds. Inputs are echoed beside them. */
  details?: Record<string, string>;
  /** Kinds, as `Kind.group`, whose objects end the wait that its `check` asks for. */
  awaits?: string[];
  rotates?: Rotates;
  expiresAt?: Kind['expiresAt'];
}

export type ManagedKind<F extends Fields = Fields, R extends Fields = Fields> = Kind &
  Omit<Row<F, R>, 'plural' | 'externalName' | 'nameField' | 'importName' | 'orgFrom' | 'reports'> & {
    reports: R;
    /** `Project.project`: the kind, and the first word of its group. */
    key: string;
    nameField?: string;
    importName?: string[];
    orgFrom?: string[];
    externalName?: string | ((values: Values) => string);
  };

const pluralOf = (word: string): string =>
  word.endsWith('s')
    ? word
    : word.endsWith('y') && !word.endsWith('ey')
      ? `${word.slice(0, -1)}ies`
      : `${word}s`;

/** A child waits for its parent's ID, and is not woken by each write on the way to it. */
function readFor(object: KubeObject): unknown {
  const { metadata, spec, status } = object as ManagedObject;
  const { uid, deletionTimestamp, labels, annotations, ownerReferences } = metadata;
  const sawUninstall = conditionOf(object, 'Reconciling')?.reason === UNINSTALLED;
  const use = [
    spec.providerConfigRef,
    spec.managementPolicies,
    annotations?.[ALLOWED_NAMESPACES],
    isPaused(object),
  ];
  return [uid, deletionTimestamp, labels, ownerReferences, use, status?.atProvider?.id, sawUninstall];
}

/** `managedKind('Project.project', …)` is the Project of `project.zitadel.m.crossplane.io`. */
export function managedKind<F extends Fields, R extends Fields = Record<never, never>>(
  key: string,
  row: Row<F, R>,
): ManagedKind<F, R> {
  const [kind = '', group] = key.split('.');
  return {
    ...managed(`${group}.zitadel.m.crossplane.io/v1alpha1`, kind),
    ...(row as Row<F, R> & Pick<ManagedKind, 'externalName'>),
    key,
    reports: row.reports ?? ({} as R),
    plural: row.plural ?? pluralOf(kind.toLowerCase()),
    workflow: MANAGED_WORKFLOW,
    readFor,
  };
}

/** What a reference gave, kept so that a namesake of its target is never taken for it. */
export interface Binding {
  /** The field, with its place in any list, and for a list of IDs the reference too. */
  field: string;
  /** A digest of the reference or selector as the spec had it. */
  asked: string;
  id: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
}

/** A creation whose outcome is not known yet. */
export interface Pending {
  at: string;
  values: Values;
  /** Where Zitadel chooses the ID: the similar things that were there before. */
  known?: string[];
  /** The ID of the thing that goes once this one is there. */
  replaces?: string;
}

export interface ManagedStatus {
  atProvider?: Values & { id?: string };
  zitadel?: { url: string; instanceId: string; providerConfig: string };
  references?: Binding[];
  pending?: Pending;
  /** Of a thing that it found: the earlier value of each field that it changed, or for a set the items that it added. */
  changed?: Values;
  connectionSecret?: string;
  waitsFor?: string;
  /** It has only observed the thing, or is handing it over, so another resource may have it. */
  yields?: boolean;
}

export type ManagedObject = KubeObject<
  {
    forProvider: Values;
    initProvider?: Values;
    providerConfigRef?: ConfigRef;
    managementPolicies: Policy[];
    writeConnectionSecretToRef?: { name: string };
  },
  ManagedStatus
>;
