const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

/** Unix seconds. The API server admits more than this reads, and like Go this takes a comma for the point. */
export function secondsOf(time = ''): number | undefined {
  const text = time.toUpperCase().replace(',', '.');
  const milliseconds = RFC_3339.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(milliseconds) ? undefined : Math.floor(milliseconds / 1000);
}

export const timeOf = (seconds: number): string => new Date(seconds * 1000).toISOString().replace('.000', '');
