import ms, { type StringValue } from 'ms';
import { z } from 'zod';
import type { Kind } from './kind.ts';

export interface Column {
  name: string;
  type: 'string' | 'integer' | 'boolean' | 'date';
  jsonPath: string;
  priority?: number;
}

/** The single source of a kind's type, validation, CRD and reference page. */
export interface Definition {
  kind: Kind;
  description: string;
  spec: z.ZodType;
  /** Without `conditions`, `observedGeneration` and `sharedUses`, which every kind has. */
  status: z.ZodObject;
  /** For a reader that knows nothing of Kubernetes: the fields of `spec` stand at the top, and there is no status. */
  flat?: boolean;
  /** It has credentials that can be rotated, and so `status.credentials`. */
  rotates?: boolean;
  /** Printed beside Ready, Reason and Age. */
  columns?: Column[];
  categories?: string[];
  shortNames?: string[];
  /** Rules on the whole object, for those that involve its name. */
  rules?: Rule[];
}

/** A CEL rule that the API server checks at admission. */
export interface Rule {
  rule: string;
  message: string;
  fieldPath?: string;
}

/** For `.meta()`. Any other `x-kubernetes-*` key passes through `.meta()` to the CRD too. */
export const rules = (...list: Rule[]): Record<string, unknown> => ({ 'x-kubernetes-validations': list });

export const freeObject = z.record(z.string(), z.unknown());
export const stringMap = z.record(z.string(), z.string());
export const text = z.string().min(1);

export type Optional = z.ZodOptional<z.ZodString>;
export const optional = (description: string): Optional => z.string().optional().describe(description);
export const flag = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);

type Shape = z.ZodRawShape;
export const requiredSection = <S extends Shape>(description: string, shape: S): z.ZodObject<S> =>
  z.object(shape).describe(description);
export const section = <S extends Shape>(description: string, shape: S): z.ZodOptional<z.ZodObject<S>> =>
  z.object(shape).optional().describe(description);

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
export const objectName = z
  .string()
  .max(253)
  .regex(new RegExp(`^${LABEL}(\\.${LABEL})*$`));
export const namespaceName = z
  .string()
  .max(63)
  .regex(new RegExp(`^${LABEL}$`));

/** Settings: a flag's text, or its variable's. */
export const switchSetting = z
  .union([z.boolean(), z.stringbool()], 'expected true or false')
  .meta({ switch: true });
export const listSetting = z.string().transform((list) => list.split(/[\s,]+/).filter(Boolean));

/** `30s` or `5m`, as milliseconds. */
export const durationSetting = z
  .string()
  .regex(/^[1-9]\d*(ms|s|m|h)$/, 'expected a duration such as 30s or 5m')
  .transform((value) => ms(value as StringValue));
