// Go's durations, which the provider's manifests use. Time is counted in nanoseconds, which a number could not hold.

const SECOND = 1_000_000_000n;
const UNITS: Record<string, bigint> = {
  ...{ ns: 1n, us: 1000n, µs: 1000n, μs: 1000n, ms: 1_000_000n },
  ...{ s: SECOND, m: 60n * SECOND, h: 3600n * SECOND },
};
const LONGEST_TEXT = 100;
const LONGEST = 2n ** 63n - 1n;
const PART = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/gy;

/** Undefined for a text that Go would refuse, and for a negative one, which no field takes. */
export function nanosOf(text: string): bigint | undefined {
  const unsigned = text.replace(/^\+/, '');
  if (unsigned === '0') return 0n;
  const parts = text.length > LONGEST_TEXT ? [] : [...unsigned.matchAll(PART)];
  if (parts.length === 0 || parts.map(([whole]) => whole).join('') !== unsigned) return undefined;
  const total = parts.reduce(
    (sum, [, whole, fraction = '', unit = '']) =>
      sum + (BigInt(whole + fraction) * (UNITS[unit] ?? 0n)) / 10n ** BigInt(fraction.length),
    0n,
  );
  return total > LONGEST ? undefined : total;
}

export function durationOf(nanos: bigint): string {
  const seconds = nanos / SECOND;
  const fraction = `.${String(nanos % SECOND).padStart(9, '0')}`.replace(/\.?0*$/, '');
  const hours = seconds >= 3600n ? `${seconds / 3600n}h` : '';
  const minutes = seconds >= 60n ? `${(seconds / 60n) % 60n}m` : '';
  return `${hours}${minutes}${seconds % 60n}${fraction}s`;
}

/** As in a protobuf Duration. */
export function secondsAndNanosOf(text: string): { seconds: string; nanos: number } {
  const nanos = nanosOf(text) ?? 0n;
  return { seconds: String(nanos / SECOND), nanos: Number(nanos % SECOND) };
}

export const fromSecondsAndNanos = ({
  seconds = '0',
  nanos = 0,
}: {
  seconds?: string;
  nanos?: number;
}): string => durationOf(BigInt(seconds) * SECOND + BigInt(nanos));
