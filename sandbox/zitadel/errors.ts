/** A refusal with its gRPC status code. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

const refusal =
  (code: number) =>
  (id: string, text: string): Refusal =>
    new Refusal(code, id ? `${text} (${id})` : text);

export const unknown = refusal(2);
export const invalidArgument = refusal(3);
export const notFound = refusal(5);
export const alreadyExists = refusal(6);
export const permissionDenied = refusal(7);
export const failedPrecondition = refusal(9);
export const unimplemented = refusal(12);
export const internal = refusal(13);
export const unauthenticated = refusal(16);

export const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal ? error : internal('', error instanceof Error ? error.message : String(error));

export function found<T>(row: T | undefined, refusal: Refusal): T {
  if (row === undefined) throw refusal;
  return row;
}

/** Most of Zitadel's updates fail when they would change nothing. */
export function change<T extends object>(row: T, changes: Partial<T>, errorId: string): void {
  if (JSON.stringify({ ...row, ...changes }) === JSON.stringify(row))
    throw failedPrecondition(errorId, 'No changes');
  Object.assign(row, changes);
}

/** The length rules that Zitadel checks before a handler runs. */
export function requireLengths(
  fields: Record<string, string | undefined>,
  { min = 1, max = 200 } = {},
): void {
  for (const [name, value = ''] of Object.entries(fields)) {
    if (value.length < min || [...value].length > max) {
      throw invalidArgument(
        '',
        `invalid ${name}: value length must be between ${min} and ${max} runes, inclusive`,
      );
    }
  }
}
