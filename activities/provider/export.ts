// Reads all that a Zitadel has, for `authloom export`. It writes nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { Status } from 'nice-grpc';
import PQueue from 'p-queue';
import { Problem, stall } from '../../src/api/problem.ts';
import type { Values } from '../../src/api/provider/fields.ts';
import { configPathOf } from '../../src/api/provider/kinds.ts';
import type { ManagedKind } from '../../src/api/provider/managed-kind.ts';
import { kindsWith } from '../../src/api/provider/objects/index.ts';
import { ORGANIZATION } from '../../src/api/provider/objects/organizations.ts';
import type { Managed } from '../../src/api/provider/schema.ts';
import { mapFields } from '../../src/api/provider/values.ts';
import { hasReason, unless } from '../../src/clients/kube/errors.ts';
import { looksSecret } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import type { Calls } from '../../src/clients/zitadel/objects/calls.ts';
import { CALLS } from '../../src/clients/zitadel/objects/index.ts';
import { accountOf, type Account } from '../../src/clients/zitadel/objects/services.ts';
import { listDomains } from '../../src/clients/zitadel/trusted-domains.ts';
import type { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import type { Exported } from '../../src/plan/export.ts';
import { EXPORTED_KINDS, TRUSTED_DOMAIN_ROW, type Resource } from '../../src/plan/provider/export-holders.ts';
import type { Listed } from '../../src/plan/provider/export-values.ts';
import { planExport, type ZitadelOptions } from '../../src/plan/provider/export.ts';
import { addressOf, identityOf } from '../../src/plan/provider/managed/address.ts';

const AT_ONCE = 8;
const RETRY_AFTER_MS = [500, 2000, 8000];
const DENIED = 'ZitadelPermissionDenied';

export interface ZitadelExport extends ZitadelOptions {
  /** Only this organization, and nothing of the instance's. */
  orgId?: string;
  /** The cluster's, of `HOLDING_KINDS`. */
  resources?: Resource[];
  onProgress?(read: number): void;
}

type Reads = Pick<Calls, 'get' | 'list' | 'issues'>;

const trustedDomains: Reads = {
  get: async (_zitadel, at) => ({ values: at }),
  list: {
    all: async (zitadel) =>
      (await listDomains(zitadel, (await accountOf(zitadel)).instanceId)).map((domain) => ({ domain })),
  },
};

const readsOf = (kind: ManagedKind): Reads | undefined =>
  kind === TRUSTED_DOMAIN_ROW ? trustedDomains : CALLS.get(kind.key);

/** Why Zitadel will not show a kind, if the error says that. Any other error leaves open what it has. */
function refusalIn(error: unknown): string | undefined {
  if (hasReason(error, DENIED)) return 'the account may not read them, or not all of them';
  const isOff = hasCode(error, Status.UNIMPLEMENTED) || hasCode(error, Status.FAILED_PRECONDITION);
  return isOff ? 'this Zitadel does not serve them' : undefined;
}

class Reader {
  /** The keys of the kinds, by the reason. */
  readonly refused = new Map<string, Set<string>>();
  private readonly queue = new PQueue({ concurrency: AT_ONCE });
  private readonly found = new Map<ManagedKind, Promise<Listed[]>>();
  private read = 0;

  constructor(
    private readonly zitadel: Zitadel,
    private readonly account: Account,
    private readonly scope: Pick<ZitadelExport, 'orgId' | 'onProgress'> & { ofInstance: boolean },
  ) {}

  /** Begins once what they are listed in has been read. */
  thingsOf(kind: ManagedKind): Promise<Listed[]> {
    const things = this.found.get(kind) ?? this.readAll(kind);
    this.found.set(kind, things);
    return things;
  }

  private async readAll(kind: ManagedKind): Promise<Listed[]> {
    const { instanceId } = this.account;
    const addresses = (await this.entriesOf(kind)).map((entry) => addressOf(kind, { instanceId }, entry));
    // A page may repeat an entry when something is added meanwhile.
    const distinct = [...new Map(addresses.map((at) => [identityOf(kind, at), at])).values()];
    const things = await Promise.all(distinct.map((at) => this.ask(kind, () => this.look(kind, at))));
    return things.filter((thing) => thing !== undefined);
  }

  private async entriesOf(kind: ManagedKind): Promise<Values[]> {
    const { list } = readsOf(kind) ?? {};
    if (!list) return [];
    const all = (parent: Values): Promise<Values[] | undefined> =>
      this.ask(kind, () => list.all(this.zitadel, parent));
    if (kind === ORGANIZATION) {
      const { orgId = this.account.orgId } = this.scope;
      return (this.scope.orgId ? undefined : await all({})) ?? (orgId ? [{ id: orgId }] : []);
    }
    const field = list.in;
    if (!field) return (this.scope.ofInstance && (await all({}))) || [];
    const parents = await Promise.all(
      kindsWith(kind.fields[field]?.to).map((parent) => this.thingsOf(parent)),
    );
    const lists = parents.flat().map(({ at: { id, ...fixed } }) => all({ ...fixed, [field]: id }));
    return (await Promise.all(lists)).flatMap((entries = []) => entries);
  }

  private async look(kind: ManagedKind, at: Listed['at']): Promise<Listed | undefined> {
    const reads = readsOf(kind);
    // Where there is a draft, it is what people see that counts.
    const views = mapFields(kind.fields, ({ view }) => view);
    const found = await reads?.get(this.zitadel, { ...at, ...views });
    if (!found) return undefined;
    this.scope.onProgress?.(++this.read);
    const { values, trouble } = found;
    const texts = (name: string): string[] => [values[name] ?? []].flat().map(String);
    return {
      ...{ kind, values, trouble, issued: reads?.issues?.(values) },
      at: kind.externalName ? at : addressOf(kind, at, values, { id: at.id }),
      secretive: Object.keys(values).filter((name) => texts(name).some(looksSecret)),
    };
  }

  /** Undefined if Zitadel refuses, or if what it asks about has gone meanwhile. */
  private async ask<T>(kind: ManagedKind, read: () => Promise<T>, attempt = 0): Promise<T | undefined> {
    try {
      return await this.queue.add(read, { throwOnTimeout: true });
    } catch (error) {
      const [refusal, pauseMs] = [refusalIn(error), RETRY_AFTER_MS[attempt]];
      if (refusal) this.refused.set(refusal, (this.refused.get(refusal) ?? new Set()).add(kind.key));
      if (refusal || isGone(error)) return undefined;
      if (pauseMs && error instanceof Problem && error.handling === 'retry')
        return sleep(error.pollMs ?? pauseMs).then(() => this.ask(kind, read, attempt + 1));
      this.queue.clear();
      throw error;
    }
  }
}

/** The kinds whose things no kind lists. */
const unlisted = (): string[] =>
  EXPORTED_KINDS.filter(
    ({ noun }) => !EXPORTED_KINDS.some((kind) => kind.noun === noun && readsOf(kind)?.list),
  ).map(({ key }) => key);

export async function exportFrom(zitadel: Zitadel, options: ZitadelExport): Promise<Exported> {
  const { orgId, namespace, providerConfigRef, resources = [] } = options;
  const account = await accountOf(zitadel);
  const ofInstance = !orgId && (await unless(DENIED, currentInstance(zitadel))) !== undefined;
  const reader = new Reader(zitadel, account, { ...options, ofInstance });
  const things = await withSharedReads({ many: true }, async () => {
    if (orgId && (await reader.thingsOf(ORGANIZATION)).length === 0)
      throw stall(
        'NotFound',
        `Zitadel has no organization ${orgId} that the account may read. Give its ID, not its name.`,
      );
    return (await Promise.all(EXPORTED_KINDS.map((kind) => reader.thingsOf(kind)))).flat();
  });

  const providerConfig = configPathOf({ metadata: { namespace }, spec: { providerConfigRef } } as Managed);
  const server = { url: zitadel.endpoint.url, instanceId: account.instanceId, providerConfig };
  const { manifests, omissions } = planExport({ server, things, resources }, options);
  const outside = orgId ? 'only one organization was asked for' : 'the account may not read the instance';
  const unread = [...reader.refused, ['they cannot be listed', ofInstance ? unlisted() : []] as const]
    .map(([why, keys]) => [why, [...keys].sort().join(', ')])
    .flatMap(([why, keys]) => (keys ? `${keys}: ${why}.` : []));
  return {
    manifests,
    omissions: [
      ...(ofInstance ? [] : [`The instance's settings, providers, members, targets and keys: ${outside}.`]),
      ...unread.sort(),
      ...omissions,
    ],
  };
}
