// Zitadel refuses more than 1,000.
const PAGE_SIZE = 500;

/** Every item of a list. `page` is a request's `query` or `pagination`. Oldest first, so additions move nothing. */
export async function allPages<T>(
  fetch: (page: { offset: number; limit: number; asc: boolean }) => Promise<T[]>,
): Promise<T[]> {
  const items: T[] = [];
  for (;;) {
    const page = await fetch({ offset: items.length, limit: PAGE_SIZE, asc: true });
    items.push(...page);
    if (page.length < PAGE_SIZE) return items;
  }
}
