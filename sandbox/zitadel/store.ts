import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { stateFileOf, type DatabaseAddress } from '../database/address.ts';

/** How long a list trails a write. */
const LAG_MS = 100;

type State = Record<string, unknown[]>;

/** A named list of JSON rows. Any file may declare one. */
export interface Table<Row> {
  name: string;
  /** Never set: it only carries the type. */
  row?: Row;
}

export const table = <Row>(name: string): Table<Row> => ({ name });

/** The stand-in's database: one JSON file, which a setup Job and two servers may share during a rollout. */
export class Store {
  /** Set before any secret is written or checked. */
  masterkey = '';
  private readonly file: string;
  private state: State = {};
  private recent: { replacedAt: number; text: string; shownIn: Set<string> }[] = [];

  constructor(private readonly address: DatabaseAddress) {
    this.file = stateFileOf(address);
  }

  /** Saves what `work` changes before it returns, and nothing if it throws. Changes after an await are lost. */
  transact<T>(work: () => T): T {
    const before = this.read();
    this.state = JSON.parse(before) as State;
    const result = work();
    const after = JSON.stringify(this.state, (_, value: unknown) =>
      value === this.state
        ? Object.fromEntries(Object.entries(this.state).filter(([, rows]) => rows.length))
        : value,
    );
    if (after !== before) {
      writeFileSync(`${this.file}.${process.pid}`, after, { mode: 0o600 });
      renameSync(`${this.file}.${process.pid}`, this.file);
      this.recent = [...this.unseen(), { replacedAt: Date.now(), text: before, shownIn: new Set() }];
    }
    return result;
  }

  /** The current rows. Changing the list or a row changes the database. */
  rows<Row>({ name }: Table<Row>): Row[] {
    return (this.state[name] ??= []) as Row[];
  }

  /** The rows as a read model has them, a moment behind the writes. */
  lagging<Row>(from: Table<Row>): readonly Row[] {
    const oldest = this.unseen().find(({ shownIn }) => !shownIn.has(from.name));
    return oldest ? (((JSON.parse(oldest.text) as State)[from.name] ?? []) as Row[]) : this.rows(from);
  }

  /** The current rows, for a read that first brings the read model up to date, as most reads by ID do. */
  caughtUp<Row>(from: Table<Row>): readonly Row[] {
    for (const { shownIn } of this.recent) shownIn.add(from.name);
    return this.rows(from);
  }

  /** Says whether any row went. */
  remove<Row>(from: Table<Row>, matches: (row: Row) => boolean): boolean {
    const rows = this.rows(from);
    const kept = rows.filter((row) => !matches(row));
    this.state[from.name] = kept;
    return kept.length < rows.length;
  }

  private unseen(): typeof this.recent {
    return this.recent.filter(({ replacedAt }) => replacedAt > Date.now() - LAG_MS);
  }

  private read(): string {
    const { host, database } = this.address;
    if (!host.startsWith('/') || !existsSync(host)) {
      throw new Error(`failed to connect to \`database=${database}\`: dial error: cannot reach ${host}`);
    }
    if (!existsSync(this.file)) {
      throw new Error(`failed to connect: FATAL: database "${database}" does not exist (SQLSTATE 3D000)`);
    }
    return readFileSync(this.file, 'utf8');
  }
}
