const MOST_SLIPS = 2;

function withinEdits(a: string, b: string, edits: number): boolean {
  if (edits < 0 || Math.abs(a.length - b.length) > edits) return false;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [left, right] = [a.slice(same), b.slice(same)];
  if (!left || !right) return true;
  return (
    withinEdits(left.slice(1), right.slice(1), edits - 1) ||
    withinEdits(left.slice(1), right, edits - 1) ||
    withinEdits(left, right.slice(1), edits - 1)
  );
}

/** The name that was probably meant, if one is a slip or two away. */
export function nearest(typed: string, names: string[]): string | undefined {
  for (let edits = 0; edits <= Math.min(MOST_SLIPS, typed.length / 3); edits++) {
    const found = names.find((name) => withinEdits(typed.toLowerCase(), name.toLowerCase(), edits));
    if (found) return found;
  }
  return undefined;
}
