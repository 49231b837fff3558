import { z } from 'zod';

export const field = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const toggle = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);

export const section = <Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
): z.ZodOptional<z.ZodObject<Shape>> => z.object(shape).optional().describe(description);
