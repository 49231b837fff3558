import type Long from 'long';
import { invalidArgument } from './errors.ts';
import type { Row } from './model.ts';

interface PageRequest {
  offset: Long;
  limit: number;
  asc: boolean;
}

/** Rows are stored oldest first, and listed newest first unless asked otherwise. */
function slice<T>(rows: readonly T[], request: PageRequest | undefined, limit: number): T[] {
  const offset = request?.offset.toNumber() ?? 0;
  return (request?.asc ? rows : rows.toReversed()).slice(offset, limit ? offset + limit : undefined);
}

/** For requests with `pagination`. A default limit of 0 is none. */
export function paginate<T>(
  rows: readonly T[],
  request: PageRequest | undefined,
  defaultLimit = 100,
): { result: T[]; pagination: { totalResult: number; appliedLimit: number } } {
  const limit = request?.limit || defaultLimit;
  if (limit > 1000) throw invalidArgument('QUERY-4M0fs', 'Errors.Query.LimitExceeded');
  return {
    result: slice(rows, request, limit),
    pagination: { totalResult: rows.length, appliedLimit: limit },
  };
}

/** For requests with `query`, which have no limit unless they set one. */
export function search<T>(
  rows: readonly T[],
  request: PageRequest | undefined,
): { result: T[]; details: { totalResult: number } } {
  return { result: slice(rows, request, request?.limit ?? 0), details: { totalResult: rows.length } };
}

export function detailsOf(
  resourceOwner: string,
  row?: Row,
): { resourceOwner: string; creationDate: Date; changeDate: Date; sequence?: number } {
  const date = row ? new Date(row.createdAt) : new Date();
  return { resourceOwner, creationDate: date, changeDate: date, sequence: row?.sequence };
}
