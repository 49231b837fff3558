// Zitadel refuses more than 1,000.
const PAGE_SIZE = 500;

/** A request's `query` or `pagination`. */
type Page = { offset: number; limit: number; asc: boolean };

/** Every item of a list. Oldest first, so additions move nothing. */
export async function allPages<T>(fetch: (page: Page) => Promise<T[]>): Promise<T[]> {
  const items: T[] = [];
  for (;;) {
    const page = await fetch({ offset: items.length, limit: PAGE_SIZE, asc: true });
    items.push(...page);
    if (page.length < PAGE_SIZE) return items;
  }
}

/** For the lists that have their items in `result`, as most do. */
export const listed = <T>(fetch: (page: Page) => Promise<{ result: T[] }>): Promise<T[]> =>
  allPages(async (page) => (await fetch(page)).result);
