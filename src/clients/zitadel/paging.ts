// No limit is asked for, so Zitadel applies its own and a lowered MaxQueryLimit refuses nothing. It cannot sort the lists
// of its first API, whose pages could overlap, and sends those whole.

/** A request's `query` or `pagination`. */
type Page = { offset: number; asc: boolean };

type Count = { toNumber(): number };

interface Reply {
  details?: { totalResult: Count };
  pagination?: { totalResult: Count; appliedLimit: Count };
}

/** Every item of a list. Where the request has a `sortingColumn`, give it a unique one. */
export async function allPages<R extends Reply, T>(
  fetch: (page: Page) => Promise<R>,
  itemsOf: (reply: R) => T[],
): Promise<T[]> {
  const pages: T[][] = [];
  for (let offset = 0; ;) {
    const reply = await fetch({ offset, asc: true });
    const [items, { pagination, details }] = [itemsOf(reply), reply];
    pages.push(items);
    // What the account may not see is left out of a page after it was cut, so a short one need not be the last.
    const covered = pagination ? pagination.appliedLimit.toNumber() : items.length;
    offset += covered;
    if (covered === 0 || offset >= ((pagination ?? details)?.totalResult.toNumber() ?? 0))
      return pages.flat();
  }
}

/** For the lists that have their items in `result`, as most do. */
export const listed = <T>(fetch: (page: Page) => Promise<Reply & { result: T[] }>): Promise<T[]> =>
  allPages(fetch, ({ result }) => result);
