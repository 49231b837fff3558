/** Helm values. */
export type Values = Record<string, unknown>;

export interface ChartFacts {
  version: string;
  appVersion?: string;
}

export interface ReleaseWish {
  release: string;
  chartVersion: string;
  values: Values;
}

export type ChartWish = Omit<ReleaseWish, 'release'>;

/** One revision of a release, as Helm recorded it. */
export interface Revision {
  number: number;
  status: string;
  startedAt: string;
  /** Helm's reason, if this is an upgrade that failed without being stopped. */
  failure?: string;
  labels: Record<string, string>;
  chart: ChartFacts & { name: string };
  values: Values;
  manifest: string;
  hooks: { kind: string; name: string; manifest: string; started: boolean }[];
}

export const isPending = ({ status }: Pick<Revision, 'status'>): boolean => status.startsWith('pending-');

/** The reason of an upgrade that Helm began and could not finish. */
export const UPGRADE_FAILED = 'UpgradeFailed';
/** On a revision: the `input` of the upgrade that wrote it. */
export const INPUT_LABEL = 'authloom.io/input';
