// What a spec asks for, in the form that the calls take.
import { stall } from '../../../api/problem.ts';
import { fieldsWhere, type Fields, type Values } from '../../../api/provider/fields.ts';
import { allows } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import type { Resolved } from '../../../api/provider/managed-steps.ts';
import { namesInSpec } from '../../../api/provider/spec-names.ts';
import { mapFields, normal, requireChoices } from '../../../api/provider/values.ts';
import { parametersOf } from '../config-use.ts';

export const isInput = ({ type }: { type: string }): boolean => type === 'secret' || type === 'file';

function withIds(fields: Fields, values: Values, resolved: Resolved, at = ''): Values {
  return mapFields(fields, (field, name) => {
    const [value, ids] = [values[name], resolved[at + name]];
    if (isInput(field)) return undefined;
    if (field.type === 'items' && Array.isArray(value))
      return value.map((item, index) =>
        withIds(field.fields ?? {}, item as Values, resolved, `${at}${name}[${index}].`),
      );
    if (!ids) return value;
    return field.type === 'text' ? ids[0] : [...[value ?? []].flat(), ...ids];
  });
}

/** The fields that count after the creation: those that forProvider gives in any way, and the address. */
export function lastingFields({ fields }: ManagedKind, { spec }: ManagedObject): Fields {
  const isWritten = ([name, field]: [string, Fields[string]]): boolean => {
    const { value, lookups } = namesInSpec(name, field);
    return [value, ...lookups.flatMap(({ ref, selector }) => [ref, selector])].some(
      (one) => one in spec.forProvider,
    );
  };
  const lasting = Object.entries(fieldsWhere(fields, ({ atCreation }) => !atCreation));
  return Object.fromEntries(lasting.filter((entry) => isWritten(entry) || (entry[1].fixed && entry[1].to)));
}

/** What a deletion puts back in a thing that was found: the fields that the spec still has, and any access. */
export const restorableFields = (kind: ManagedKind, object: ManagedObject): Fields => ({
  ...lastingFields(kind, object),
  ...fieldsWhere(kind.fields, ({ grants }) => grants),
});

/** Without Secrets and files. */
export function wantedOf({ fields }: ManagedKind, object: ManagedObject, resolved: Resolved): Values {
  const wanted = normal(fields, withIds(fields, parametersOf(object), resolved));
  requireChoices(fields, wanted);
  return wanted;
}

/** Crossplane's CRDs and a resource that only observes let a spec through without them. */
export function requireComplete({ fields, noun }: ManagedKind, wanted: Values): void {
  const needed = fieldsWhere(
    fields,
    ({ required, to, fixed }) => required ?? (to && fixed && to.includes('Org.org')),
  );
  const missing = Object.entries(needed).filter(([name]) => wanted[name] === undefined);
  const names = missing.map(([name, field]) => `forProvider.${namesInSpec(name, field).value}`);
  if (names.length > 0)
    throw stall('InvalidSpec', `Zitadel cannot create the ${noun} without ${names.join(', ')}. Set that.`);
}

/** The sets that Crossplane refuses too. */
export function requirePolicies({ spec: { managementPolicies: policies } }: ManagedObject): void {
  const deletesWhatItChanges =
    allows(policies, 'Delete') && !allows(policies, 'Create') && policies.length > 2;
  if (allows(policies, 'Observe') && !deletesWhatItChanges) return;
  const remedy = 'Include Observe, and with Delete either Create or nothing else.';
  throw stall('InvalidSpec', `managementPolicies cannot be [${policies.join(', ')}]. ${remedy}`);
}
