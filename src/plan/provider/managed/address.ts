// Where a thing is in Zitadel, and what it is called.
import { digest } from '../../../api/fingerprint.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import type { Address } from '../../../api/provider/managed-steps.ts';

const PLACEHOLDER = /\{(\w+)\}/g;
const LONGEST_NAME = 80;
const LONGEST_EXTERNAL_NAME = 1000;

/** `values` has `id` where Zitadel has one, and `instanceId` for a thing that the instance has once. */
export function externalNameOf({ externalName }: ManagedKind, values: Values): string {
  if (typeof externalName === 'function') return externalName(values);
  return (externalName ?? '{id}').replace(PLACEHOLDER, (_all, name: string) => String(values[name] ?? ''));
}

const isGiven = (value: unknown): boolean => value !== undefined && value !== '';

/** The later values win, unless they are empty. */
export function addressOf(kind: ManagedKind, ...layers: (Values | undefined)[]): Address {
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
  const values: Values = Object.fromEntries(entries.filter(([, value]) => isGiven(value)));
  const fixed = fieldsWhere(kind.fields, ({ fixed, unread, atCreation }) => fixed && !unread && !atCreation);
  return { ...valuesIn(values, fixed), id: externalNameOf(kind, values) };
}

/** What an external name says of the address, as the provider writes it or as Terraform imports it. */
export function valuesInName({ externalName, importName, fields }: ManagedKind, name: string): Values {
  const parts = importName ?? (externalName ? ['orgId'] : ['id', 'orgId']);
  const imported = Object.fromEntries(
    name.split(':').flatMap((part, at) => (parts[at] ? [[parts[at], part]] : [])),
  );
  if (!externalName) return imported as Values;
  if (typeof externalName !== 'string' || name.length > LONGEST_EXTERNAL_NAME) return {};
  // An ID has no underscore or colon, and any other part may.
  const pattern = externalName.replace(PLACEHOLDER, (_all, part: string) =>
    part.endsWith('Id') ? `(?<${part}>[^_:/]*)` : `(?<${part}>.*)`,
  );
  const written = new RegExp(`^${pattern}$`).exec(name)?.groups;
  return valuesIn(
    (importName && name.includes(':') && !written?.orgId ? imported : (written ?? {})) as Values,
    fields,
  );
}

/** The same for every resource that stands for one thing, whatever its kind. */
export function identityOf(kind: ManagedKind, at: Values): string {
  return digest([kind.noun, at.id, kind.externalName && (at.orgId ?? at.organizationId)]);
}

/** `project shop`, for steps and messages. */
export function titleOf(
  { noun, nameField = 'name', fields, externalName }: ManagedKind,
  values: Values,
): string {
  // There is only one, so its name says nothing.
  if (values.id !== undefined && values.id === externalName) return noun;
  const name = fields[nameField]?.personal ? undefined : values[nameField];
  return `${noun} ${String(name || values.id || '').slice(0, LONGEST_NAME)}`.trim();
}
