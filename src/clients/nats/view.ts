import type { ImportClaim } from '../../api/nats/claims.ts';
import type { AppliedAccount } from '../../api/nats/view.ts';
import type { SystemAccount, Varz } from './system-account.ts';

/** What the servers say of themselves, and of the accounts that they run. */
export interface View {
  /** The lowest among the nodes. */
  maxControlLine(options?: { fresh?: boolean }): Promise<number | undefined>;
  /** For each node that answers. Undefined where it has not loaded the account. */
  applied(id: string): Promise<(AppliedAccount | undefined)[]>;
  /** Has each node load the account, as a first client would. That takes seconds if an exporter is absent. */
  load(id: string): Promise<void>;
}

interface AccountInfo {
  complete?: boolean;
  jetstream_enabled?: boolean;
  imports?: (ImportClaim & { to?: string; invalid?: boolean })[];
}

const NOT_LOADED = /does not exist|not found|not .*enabled/;

/** Asked again whenever the connection's own node has been. */
const lowestLimits = new WeakMap<Varz, number | undefined>();

function appliedOf({ complete = false, jetstream_enabled = false, imports }: AccountInfo): AppliedAccount {
  const all = imports ?? [];
  return {
    complete,
    jetStream: jetstream_enabled,
    hasInvalidImport: all.some(({ invalid }) => invalid),
    imports: all
      .filter(({ invalid }) => !invalid)
      .map(({ account, type, subject, to, local_subject }) => ({
        account,
        type,
        subjects: [subject, to, local_subject].filter((one) => one !== undefined),
      })),
  };
}

export class ServerView implements View {
  constructor(private readonly system: SystemAccount) {}

  async maxControlLine(options?: { fresh?: boolean }): Promise<number | undefined> {
    const varz = await this.system.varz(options);
    if (!varz.cluster?.name && !varz.gateway?.name) return varz.max_control_line;
    if (!lowestLimits.has(varz)) {
      const { answers } = await this.system.askEvery<Varz>('SERVER.PING.VARZ');
      const limits = answers.flatMap(({ data }) => data?.max_control_line ?? []);
      lowestLimits.set(varz, limits.length > 0 ? Math.min(...limits) : undefined);
    }
    return lowestLimits.get(varz);
  }

  async applied(id: string): Promise<(AppliedAccount | undefined)[]> {
    const { answers } = await this.system.askEvery<AccountInfo>(`ACCOUNT.${id}.INFO`, {}, NOT_LOADED);
    const nodes = answers.map(({ data }) => (data ? appliedOf(data) : undefined));
    const [only, ...more] = nodes;
    return only && !only.complete && more.length === 0
      ? [{ ...only, reserved: await this.reserved(id) }]
      : nodes;
  }

  async load(id: string): Promise<void> {
    // Of the requests about an account, only this one looks it up in the resolver.
    await this.system.askEvery(`ACCOUNT.${id}.CONNZ`, { limit: 1 }, NOT_LOADED);
  }

  private async reserved(id: string): Promise<AppliedAccount['reserved']> {
    const { jetstream } = await this.system.varz();
    if (!jetstream?.config || jetstream.meta) return undefined;
    type Usage = { reserved_storage?: number; reserved_memory?: number };
    const { answers } = await this.system.askEvery<Usage>(`ACCOUNT.${id}.JSZ`, {}, NOT_LOADED);
    const { reserved_storage: disk = 0, reserved_memory: memory = 0 } = answers[0]?.data ?? {};
    return { disk, memory };
  }
}
