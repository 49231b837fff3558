import { z } from 'zod';
import type { Column, Rule } from '../schema.ts';

export const strings = (description: string): z.ZodArray<z.ZodString> =>
  z.array(z.string()).describe(description);

export const column = (name: string, jsonPath: string, type: Column['type'] = 'string'): Column => ({
  name,
  jsonPath,
  type,
});

const isSet = (field: string): string => `(has(self.${field}) && size(self.${field}) > 0)`;

export const notBoth = (one: string, other: string): Rule => ({
  rule: `!(${isSet(one)} && ${isSet(other)})`,
  message: `set ${one} or ${other}, not both`,
});
export const exactlyOne = (one: string, other: string): Rule => ({
  rule: `${isSet(one)} != ${isSet(other)}`,
  message: `set exactly one of ${one} and ${other}`,
});
