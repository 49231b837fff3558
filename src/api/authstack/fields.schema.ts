import { z } from 'zod';

export const field = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const toggle = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);

type Shape = z.ZodRawShape;

export const requiredSection = <S extends Shape>(description: string, shape: S): z.ZodObject<S> =>
  z.object(shape).describe(description);

export const section = <S extends Shape>(description: string, shape: S): z.ZodOptional<z.ZodObject<S>> =>
  z.object(shape).optional().describe(description);
