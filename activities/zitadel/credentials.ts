// Zitadel lets nobody name a key or token, so each attempt records its expiry, to the millisecond, first: that finds
// one whose reply was lost.
import { randomInt } from 'node:crypto';
import type { Plan, StepResult } from '../../src/api/plan.ts';
import { rotationsOf } from '../../src/api/rotation.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { parseJson } from '../../src/clients/json.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { mergeFindings } from '../../src/plan/plan.ts';
import { isMap } from '../../src/plan/status.ts';
import * as plan from '../../src/plan/zitadel/credential.ts';
import type { Issued } from '../../src/plan/zitadel/credential.ts';
import { holderIn, idsIn } from '../../src/plan/zitadel/ids.ts';
import { DAY_MS, inUseIn, isRetiring, isStoring, lifeOf } from '../../src/plan/zitadel/rotation.ts';
import { revoking } from '../../src/plan/zitadel/steps.ts';
import { isContested, storedIn, type Stored } from '../../src/plan/zitadel/secret.ts';
import type { Effect, Request, Rotatable, Steps } from './handler.ts';
import { isFormer } from './names.ts';
import { attempt, record, requireOver } from './record.ts';
import { readSecrets, storeIssued, writeSecret } from './secret.ts';
import type { Session } from './session.ts';

/** Sets apart the expiries of a holder's credentials that are rotated in the same millisecond. */
const JITTER_MS = 10_000;

/** After these the Secret is known not to have been written, as under a quota or an admission policy. */
const NOT_WRITTEN = ['SecretConflict', 'Conflict', 'AdoptionRequired', 'Forbidden', 'Refused', 'Rejected'];

export interface Listed extends Ids {
  id: string;
  expirationDate?: Date;
}

/** A key or token that Zitadel shows once. `holder` is its user or app. */
export interface Issuer<O extends Managed = Managed> extends plan.CredentialType<O> {
  /** Zitadel can disable these and bring them back. In between it reads them as gone, but still revokes them. */
  canBeHidden?: boolean;
  /** Its resource made its holder and keeps it, whatever becomes of its project. The other kinds name theirs. */
  keepsHolder?: boolean;
  /** The ID of the credential in the Secret, unless that is a key file. */
  identify?(session: Session, object: O, stored: Stored, holder: Ids): Promise<string | undefined>;
  get(session: Session, holder: Ids, id: string): Promise<Listed | undefined>;
  /** All of the holder's project or, with no `userId`, of all users. Each names its holder. */
  list(session: Session, holder: Ids): Promise<Listed[]>;
  issue(session: Session, holder: Ids, expirationDate: Date): Promise<{ id: string; secret: string }>;
  works(session: Session, secret: string, holder: Ids): Promise<boolean>;
  revoke(session: Session, holder: Ids, id: string): Promise<unknown>;
}

/** A field of a key file. */
export function fieldOf(keyFile: string, field: string): string | undefined {
  const parsed = parseJson(keyFile);
  return isMap(parsed) && typeof parsed[field] === 'string' ? parsed[field] : undefined;
}

const issuedTo = (holder: Ids, found?: Listed): Issued | undefined =>
  found && { id: found.id, holder, expiresAt: found.expirationDate?.toISOString() ?? '' };

/** `id` is that of the one in the Secret. */
type Read = plan.SeenCredentials & { id?: string };

/** The reads and writes for one kind's key or token. */
export class Credentials<O extends Managed> {
  readonly steps: Steps<O>;

  constructor(private readonly issuer: Issuer<O>) {
    const rewrite: Effect<O> = async (session, object, { item: id, status }) => {
      const secrets = await readSecrets(session, object, status?.secret);
      const { secret } = storedIn(secrets) ?? {};
      if (!secret) throw superseded();
      return writeSecret(session, secrets, issuer.parts(secret), id);
    };
    const revoke: Effect<O> = async (session, _object, { ids, item = '' }) => {
      await session.unlessGone(issuer.revoke(session, ids, item), ids);
    };
    const { name } = issuer;
    this.steps = {
      [`issue${name}`]: this.issue.bind(this),
      [`write${name}Secret`]: rewrite,
      [`revoke${name}`]: revoke,
    };
  }

  /** Without a holder, the plan is for one that an earlier step creates. */
  async observe(session: Session, object: O, holder?: Ids): Promise<Plan> {
    const { id, ...seen } = await this.read(session, object, holder);
    const stored = holder && id ? await this.get(session, holder, id) : undefined;
    return plan.planCredential(this.issuer, { ...seen, stored }, Date.now());
  }

  async revocations(session: Session, object: O): Promise<Plan> {
    const { status = {} } = object;
    if (isStoring(object)) return {};
    if (!status.issuing && !(status.secret && status[this.issuer.idField])) return {};
    const { id, ...seen } = await this.read(session, object, idsIn(status.issuing ?? status));
    const stored = [seen.recorded, seen.attempted].find((one) => one?.id === id);
    const isKept = !stored || !(await this.isFormer(session, object, stored.holder));
    return plan.planEndOfAccess(this.issuer, seen, isKept ? id : undefined);
  }

  async remains(session: Session, object: O, holder?: Ids): Promise<Plan> {
    const live = [await this.attempted(session, object), await this.recorded(session, object, holder)];
    const revoked = plan.planRevocations(this.issuer, object, live);
    return { ...revoked, steps: revoked.steps.map(revoking) };
  }

  rotatable(): Rotatable<O> {
    const { issuer } = this;
    const { noun, idField, keepsHolder } = issuer;
    const mends = ['CredentialExpired', 'CredentialRefused', ...(keepsHolder ? ['NamespaceNotAllowed'] : [])];
    return {
      traits: { name: noun, noun, mends, needsNoConsent: keepsHolder },
      inUse: (session, object) => this.inUse(session, object),
      note: (object, days = issuer.days(object)) =>
        new Date(Date.now() + days * DAY_MS - randomInt(JITTER_MS)).toISOString(),
      noted: async (session, holder, expiresAt) =>
        (await this.expiringAt(session, holder, expiresAt)).map(({ id }) => id),

      async issue(session, _object, holder, expiresAt) {
        const { id, secret } = await issuer.issue(session, holder, new Date(expiresAt));
        return { id, material: { secret }, expiresAt };
      },

      works: async (session, holder, { id, material: { secret = '' } }) => {
        // This brings the tables up to date that Zitadel checks it against.
        await this.get(session, holder, id);
        return issuer.works(session, secret, holder);
      },

      // `expirationDays` stays, so that a lifetime that was edited meanwhile is still seen to have changed.
      async store(session, object, { id, material: { secret = '' }, expiresAt }) {
        const { afterwards } = await storeIssued(session, object, issuer.parts(secret), id);
        await record(session, object, { ...afterwards?.status, [idField]: id, expiresAt, foundId: null });
      },

      async revoke(session, object, holder, id) {
        const { next } = rotationsOf(object)[noun] ?? {};
        // It is withdrawn half way into its store, and the one before must not be forgotten.
        if (next?.id === id && object.status?.[idField] === id)
          await record(session, object, { [idField]: next.replaces });
        await session.unlessGone(issuer.revoke(session, holder, id), holder);
      },
    };
  }

  async get(session: Session, holder: Ids, id: string): Promise<Issued | undefined> {
    const { issuer } = this;
    const list = `${issuer.name}s in ${holder.projectId}`;
    const found = await session.lookUp([list, `${holderIn(holder)} ${id}`], {
      parent: holder,
      one: () => issuer.get(session, holder, id),
      all: () => issuer.list(session, { ...holder, userId: undefined }),
      is: (one) => one.id === id && holderIn(one) === holderIn(holder),
    });
    return issuedTo(holder, found);
  }

  private async isFormer(session: Session, object: O, holder: Ids): Promise<boolean> {
    return !this.issuer.keepsHolder && isFormer(session, object, holder);
  }

  private async idOf(session: Session, object: O, stored: Stored, holder: Ids): Promise<string | undefined> {
    const id = await (this.issuer.identify?.(session, object, stored, holder) ??
      fieldOf(stored.secret, 'keyId'));
    return isRetiring(object, id) ? undefined : id;
  }

  /** There is none once the resource is about to replace it, and so any overlap ends with it. */
  private async inUse(session: Session, object: O): ReturnType<Rotatable['inUse']> {
    const [secrets, holder] = [await readSecrets(session, object), idsIn(object.status)];
    const stored = storedIn(secrets);
    const recorded = object.status?.[this.issuer.idField];
    // Whose it is has not been settled, which must not count as the answer to a request.
    if (isContested(secrets) || (stored && !holderIn(holder)))
      return { ...inUseIn(secrets, recorded ?? '', { isRecorded: false }), material: {} };
    const id = stored && (await this.idOf(session, object, stored, holder));
    if (!stored || !id || (await this.isFormer(session, object, holder))) return undefined;
    return {
      ...inUseIn(secrets, id, { isRecorded: id === recorded }),
      ...lifeOf(object, Date.now()),
      found: plan.isFound(this.issuer, object, { id, noted: stored.noted }),
      material: { secret: stored.secret },
    };
  }

  private async read(session: Session, object: O, holder?: Ids): Promise<Read> {
    const secrets = await readSecrets(session, object);
    const stored = storedIn(secrets);
    const id = stored && holder && (await this.idOf(session, object, stored, holder));
    const recorded = await this.recorded(session, object, holder);
    return { secrets, id, recorded, attempted: await this.attempted(session, object, id) };
  }

  /** `named` is for a status that names only the credential, as the replaced operator's does. */
  private async recorded(session: Session, { status = {} }: O, named?: Ids): Promise<Issued | undefined> {
    const holder = status.orgId ? idsIn(status) : named;
    const { [this.issuer.idField]: id, expiresAt = '', origin } = status;
    if (!holder || !id) return undefined;
    // Its expiry leaves the status when it is revoked.
    if (this.issuer.canBeHidden && (expiresAt || !origin)) return { id, holder, expiresAt };
    return this.get(session, holder, id);
  }

  /** Any read by ID makes Zitadel bring the list up to date. */
  private async expiringAt(session: Session, holder: Ids, expiresAt: string, id = '0'): Promise<Issued[]> {
    const read = await this.get(session, holder, id);
    const listed = (await session.unlessGone(this.issuer.list(session, holder), holder)) ?? [];
    const own = listed
      .filter((one) => holderIn(one) === holderIn(holder))
      .map((one) => issuedTo(holder, one));
    return [read, ...own].flatMap((one) => (one?.expiresAt === expiresAt ? one : []));
  }

  private async attempted(session: Session, { status }: O, id?: string): Promise<Issued | undefined> {
    if (!status?.issuing) return undefined;
    const [found] = await this.expiringAt(session, idsIn(status.issuing), status.issuing.expiresAt, id);
    if (!found) requireOver(status.issuing, `a ${this.issuer.noun}`);
    return found;
  }

  private async issue(session: Session, object: O, request: Request): Promise<StepResult> {
    const { issuer } = this;
    const { ids: holder, item, status } = request;
    // An earlier try of this very step got as far as Zitadel. A new pass finds out what came of it.
    if (object.status?.issuing?.expiresAt !== item) throw superseded();
    const [now, days] = [Date.now(), issuer.days(object)];
    const expiresAt = new Date(now + days * DAY_MS).toISOString();
    const issuing = { ...holder, since: new Date(now).toISOString(), expiresAt, expirationDays: days };
    const { id, secret } = await attempt(session, object, { ...status, issuing }, () =>
      issuer.issue(session, holder, new Date(expiresAt)),
    );
    try {
      const stored = await storeIssued(session, object, issuer.parts(conceal(secret)), id);
      const held = plan.holding(issuer, object, { id, expiresAt, holder }, { days, now });
      return { ...stored, afterwards: mergeFindings(stored.afterwards, held) };
    } catch (error) {
      if (!NOT_WRITTEN.some((reason) => hasReason(error, reason))) throw error;
      await issuer.revoke(session, holder, id);
      await record(session, object, { issuing: null });
      throw error;
    }
  }
}
