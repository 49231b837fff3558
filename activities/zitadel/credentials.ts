import type { Kind } from '../../src/api/kind.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { wasRefused } from '../../src/clients/zitadel/errors.ts';
import { parseJson } from '../../src/clients/json.ts';
import { isMap } from '../../src/plan/status.ts';
import {
  holding,
  isFound,
  sparingFound,
  planCredential,
  revocations,
  type CredentialType,
  type Issued,
} from '../../src/plan/zitadel/credential.ts';
import { idsIn } from '../../src/plan/zitadel/ownership.ts';
import type { Layout, Parts } from '../../src/plan/zitadel/secret.ts';
import { combine, type Facts, type Plan } from '../../src/plan/zitadel/step.ts';
import { noteFailure, requireOver } from './attempt.ts';
import { record, type Effect, type Request } from './handler.ts';
import { CredentialSecret } from './secret.ts';
import type { Session } from './session.ts';

const DAY_MS = 86_400_000;

export interface Listed {
  id: string;
  expirationDate?: Date;
}

/** A key or token that Zitadel shows once. `holder` is its user or app. */
export interface Issuer<O extends Managed> extends CredentialType {
  kind: Kind;
  /** Zitadel can disable these and bring them back. In between it reads them as gone, but still revokes them. */
  canBeHidden?: boolean;
  days(object: O): number;
  /** The part `secret` is the credential itself. */
  layout(object: O): Layout;
  parts(secret: string): Parts;
  /** The ID of the credential in the Secret. `noted` was written beside it; `altered`: beside another value. */
  identify(
    session: Session,
    object: O,
    stored: { secret: string; noted?: string; altered?: boolean; holder: Ids },
  ): Promise<string | undefined>;
  get(session: Session, holder: Ids, id: string): Promise<Listed | undefined>;
  list(session: Session, holder: Ids): Promise<Listed[]>;
  issue(session: Session, holder: Ids, expirationDate: Date): Promise<{ id: string; secret: string }>;
  revoke(session: Session, holder: Ids, id: string): Promise<unknown>;
}

/** A field of a key file. */
export function fieldOf(keyFile: string, field: string): string | undefined {
  const parsed = parseJson(keyFile);
  return isMap(parsed) && typeof parsed[field] === 'string' ? parsed[field] : undefined;
}

const issuedTo = (holder: Ids, { id, expirationDate }: Listed): Issued => ({
  id,
  holder,
  expiresAt: expirationDate?.toISOString() ?? '',
});

/**
 * Keeps exactly one credential of a resource alive, in its Secret. Zitadel lets nobody name a credential,
 * so each attempt records its expiry, to the millisecond, first: that finds one whose reply was lost.
 */
export class Credentials<O extends Managed> {
  readonly steps: Record<string, Effect<O>>;

  constructor(private readonly issuer: Issuer<O>) {
    this.steps = {
      [`issue${issuer.name}`]: (session, object, request) => this.issue(session, object, request),
      [`write${issuer.name}Secret`]: (session, object, request) => this.rewrite(session, object, request),
      [`revoke${issuer.name}`]: async (session, _object, { ids, item = '' }) => {
        await session.unlessGone(issuer.revoke(session, ids, item), ids);
      },
    };
  }

  secretOf(session: Session, object: O): Promise<CredentialSecret> {
    return CredentialSecret.read(session, this.issuer.kind, object, this.issuer.layout(object));
  }

  /** Without a holder, the plan is for one that an earlier step creates. */
  async plan(session: Session, object: O, holder?: Ids): Promise<Plan> {
    const { issuer } = this;
    const secret = await this.secretOf(session, object);
    secret.requireUnreserved();
    const { parts: { secret: value } = {}, id: noted, altered } = secret.stored('secret') ?? {};
    const id =
      holder && value && (await issuer.identify(session, object, { secret: value, noted, altered, holder }));
    const stored = await this.get(session, holder, id);
    const recorded =
      stored && stored.id === object.status?.[issuer.idField]
        ? stored
        : await this.recorded(session, object, holder);
    const attempted =
      stored && stored.expiresAt === object.status?.issuing?.expiresAt
        ? stored
        : await this.attempted(session, object);

    const wanted = {
      days: issuer.days(object),
      secretName: secret.layout.name,
      status: object.status,
      now: Date.now(),
    };
    const { keeps, ...plan } = sparingFound(
      issuer,
      object,
      planCredential(issuer, { stored, recorded, attempted }, wanted),
    );
    if (!keeps || !value || !stored) {
      await secret.requireWritable();
      return combine(plan, { afterwards: { foundId: null } });
    }
    const found = isFound(issuer, object, { id: stored.id, noted, attempted: attempted?.id });
    const { steps = [], ...rewrite } = await secret.plan(`write${issuer.name}Secret`, issuer.parts(value));
    return combine(plan, rewrite, {
      steps: steps.map((planned) => ({ ...planned, item: stored.id })),
      afterwards: { foundId: found ? stored.id : null },
    });
  }

  /** `holder` is for a status that names only the credential, as the replaced operator's does. */
  async revocations(session: Session, object: O, holder?: Ids): Promise<Plan> {
    const live = [await this.attempted(session, object), await this.recorded(session, object, holder)];
    return sparingFound(this.issuer, object, { steps: revocations(this.issuer, live) });
  }

  private async get(session: Session, holder?: Ids, id?: string): Promise<Issued | undefined> {
    const found = holder && id ? await this.issuer.get(session, holder, id) : undefined;
    return holder && found && issuedTo(holder, found);
  }

  private async recorded(session: Session, { status = {} }: O, named?: Ids): Promise<Issued | undefined> {
    const holder = status.orgId ? idsIn(status) : named;
    const id = status[this.issuer.idField];
    if (!this.issuer.canBeHidden) return this.get(session, holder, id);
    return holder && id ? { id, holder, expiresAt: status.expiresAt ?? '' } : undefined;
  }

  private async attempted(session: Session, { status }: O): Promise<Issued | undefined> {
    if (!status?.issuing) return undefined;
    const { expiresAt } = status.issuing;
    const holder = idsIn(status.issuing);
    // Any read by ID makes Zitadel bring the list up to date.
    await this.issuer.get(session, holder, '0');
    const listed = (await session.unlessGone(this.issuer.list(session, holder), holder)) ?? [];
    const found = listed
      .map((entry) => issuedTo(holder, entry))
      .find((entry) => entry.expiresAt === expiresAt);
    if (!found) requireOver(status.issuing, `a ${this.issuer.noun}`);
    return found;
  }

  private async issue(
    session: Session,
    object: O,
    { ids: holder, item: accountedFor }: Request,
  ): Promise<Facts> {
    const { issuer } = this;
    // An earlier try of this very step got as far as Zitadel. A new pass finds out what came of it.
    if (object.status?.issuing?.expiresAt !== accountedFor) throw superseded();

    const [now, days, layout] = [Date.now(), issuer.days(object), issuer.layout(object)];
    const expiresAt = new Date(now + days * DAY_MS).toISOString();
    const issuing = { ...holder, since: new Date(now).toISOString(), expiresAt, expirationDays: days };
    const withdraw = (): Promise<void> => record(session, issuer.kind, object, { issuing: null });
    await record(session, issuer.kind, object, { issuing });
    const { id, secret } = await issuer
      .issue(session, holder, new Date(expiresAt))
      .catch(async (error: unknown) => {
        await (wasRefused(error) ? withdraw() : noteFailure(session, issuer.kind, object, 'issuing'));
        throw error;
      });

    try {
      const stored = await CredentialSecret.store(session, issuer.kind, object, layout, {
        parts: issuer.parts(conceal(secret)),
        id,
      });
      return combine(
        stored,
        holding(issuer, { id, expiresAt, holder }, { days, secretName: layout.name, now }),
      );
    } catch (error) {
      if (!secretRefused(error)) throw error;
      await issuer.revoke(session, holder, id);
      await withdraw();
      throw error;
    }
  }

  private async rewrite(session: Session, object: O, { item: id }: Request): Promise<Facts> {
    const secret = await this.secretOf(session, object);
    const value = secret.stored('secret')?.parts.secret;
    if (!value) throw superseded();
    return secret.write(this.issuer.parts(value), id);
  }
}

/** Whether the Secret is known not to have been written, as under a quota or an admission policy. */
const secretRefused = (error: unknown): boolean =>
  ['SecretConflict', 'AdoptionRequired', 'Forbidden', 'Refused', 'Rejected'].some((reason) =>
    hasReason(error, reason),
  );
