import type { Field } from './fields.ts';

/** In a list of references or of items. */
export const MOST_ITEMS = 500;

export interface Lookup {
  ref: string;
  selector: string;
  to: readonly string[];
}

/** What a field, and the references and selectors that can fill it in, are called in a spec. */
export function namesInSpec(name: string, { type, to, alias }: Field): { value: string; lookups: Lookup[] } {
  const lookup = (stem: string, kinds: readonly string[]): Lookup => ({
    ref: type === 'text' ? `${stem}Ref` : `${stem}Refs`,
    selector: `${stem}Selector`,
    to: kinds,
  });
  return {
    value: type === 'secret' ? `${name}SecretRef` : type === 'file' ? `${name}From` : name,
    lookups: [...(to ? [lookup(name, to)] : []), ...(alias ? [lookup(alias.name, [alias.to])] : [])],
  };
}
