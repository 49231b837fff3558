import { FENCED_UNTIL, LOCKED_UNTIL, type AccountClaims, type UserClaims } from '../../api/nats/claims.ts';
import { requireKnown, type Copies, type Roster } from '../../api/nats/nodes.ts';
import { timeOf } from '../../api/nats/time.ts';
import { retry, stall, wait } from '../../api/problem.ts';
import { sharedRead } from '../shared-reads.ts';
import { poll } from '../step.ts';
import { AccountStore, copiesIn, roomOn } from './account-store.ts';
import { isNoResponders, type NatsPool } from './connection.ts';
import { issueCreds, nowInSeconds, signJwt, type Creds } from './jwt.ts';
import type { Key } from './keys.ts';
import { Peers } from './peers.ts';
import type { NodeWatch, Provider } from './provider.ts';
import { CONFIGURATION_POLL_MS, SystemAccount, request, type SystemAccess } from './system-account.ts';
import { ServerTraffic } from './traffic.ts';
import { ServerView } from './view.ts';

const SPREAD_MS = 2000;
// No team may fill its JWT so far that it cannot be locked out.
const LOCKOUT_BYTES = 64;

export interface ServerAccess extends SystemAccess {
  operatorKey: Key;
}

/** nats-server in operator mode with a full resolver, managed through its system account. */
export class NatsServer implements Provider {
  readonly issuer: string;
  readonly loginExpiresAt?: string;
  readonly traffic: ServerTraffic;
  readonly view: ServerView;
  private readonly system: SystemAccount;
  private readonly store: AccountStore;

  constructor(
    pool: NatsPool,
    private readonly access: ServerAccess,
  ) {
    this.issuer = access.operatorKey.publicKey;
    const { exp = 0 } = access.systemUser.claims;
    this.loginExpiresAt = exp > 0 && exp <= FENCED_UNTIL ? timeOf(exp) : undefined;
    this.system = new SystemAccount(pool, access);
    this.store = new AccountStore(this.system);
    this.traffic = new ServerTraffic(this.system);
    this.view = new ServerView(this.system);
  }

  async check(): Promise<void> {
    await this.system.varz({ fresh: true });
    await this.requireTrust();
  }

  /** Deleting no account passes all the checks of a real deletion. */
  checkRemoval = (): Promise<void> => this.remove([]);
  removeAccount = (id: string): Promise<void> => this.remove([id]);

  async trusts(operatorKey: string): Promise<boolean> {
    const { trusted_operators_claim: operators = [] } = await this.system.varz();
    return operators.some(
      ({ sub, nats }) =>
        nats.signing_keys?.includes(operatorKey) || (sub === operatorKey && !nats.strict_signing_key_usage),
    );
  }

  async systemAccount(): Promise<string> {
    const { iss = '', nats } = this.access.systemUser.claims;
    return (await this.system.varz()).system_account ?? nats.issuer_account ?? iss;
  }

  serverId = async (): Promise<string> => (await this.system.varz()).server_id ?? '';

  reaches(serverId: string): Promise<boolean> {
    return this.system.connected((connection) =>
      request(connection, `SERVER.${serverId}.VARZ`).then(
        () => true,
        (error: unknown) => (isNoResponders(error) ? false : Promise.reject(error)),
      ),
    );
  }

  version = (): Promise<string> => this.system.version();
  roster = (watch?: NodeWatch): Promise<Roster | undefined> => this.system.roster(watch);
  listAccounts = (): Promise<string[]> => this.store.list();

  async copiesOf(id: string): Promise<Copies> {
    if (!/^A[A-Z2-7]{55}$/.test(id)) throw stall('InvalidId', `"${id}" is no account ID. Correct the label.`);
    // Two objects for the same servers may remember different nodes.
    const key = `${this.system.key}/${this.access.name}/${id}`;
    return copiesIn(await sharedRead(key, () => this.store.lookUp(id)), id, this.access.name);
  }

  getAccount = async (id: string): Promise<AccountClaims | undefined> =>
    requireKnown(await this.copiesOf(id), id);

  async nodesLacking(id: string, isRight: (claims?: AccountClaims) => boolean): Promise<string[]> {
    const { all, silent } = await this.copiesOf(id);
    // A node that has no copy asks the others.
    const areRight = all.length > 0 ? all.every((claims) => isRight(claims)) : isRight(undefined);
    return areRight ? silent : [...silent, 'one that answers'];
  }

  async putAccount(claims: AccountClaims): Promise<void> {
    const { room, isCluster } = await this.system.connected(async (connection) => ({
      room: roomOn(connection),
      isCluster: !!Peers.of(connection),
    }));
    // Of two JWTs from the same second, nodes keep whichever they hear of last.
    const before = isCluster ? (await this.copiesOf(claims.sub)).merged?.iat : undefined;
    const jwt = signJwt(
      'account',
      claims,
      this.access.operatorKey,
      Math.max(nowInSeconds(), (before ?? 0) + 1),
    );
    const isLockout = claims.nats.revocations?.['*'] === LOCKED_UNTIL;
    if (jwt.length > room - (isLockout ? 0 : LOCKOUT_BYTES)) {
      const message = `The JWT of ${claims.sub} is larger than the ${room} bytes that ${this.access.name} takes. Shorten the spec, or raise max_payload, which helps up to 1 MB.`;
      throw wait('LimitExceeded', message, CONFIGURATION_POLL_MS);
    }
    await this.write('CLAIMS.UPDATE', jwt);
    // An earlier push that was still on its way may have landed on top of this one.
    const isEverywhere = async (): Promise<boolean> =>
      (await this.store.lookUp(claims.sub)).jwts.join() === jwt;
    if (await poll(isEverywhere, { timeoutMs: SPREAD_MS })) return;
    throw retry(
      'NotConverging',
      `${this.access.name} took the JWT of ${claims.sub}, but has another. Look for another writer.`,
    );
  }

  issueUser = async (template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Promise<Creds> =>
    issueCreds(template, key, signer);

  private async requireTrust(): Promise<void> {
    if (await this.trusts(this.issuer)) return;
    throw wait(
      'OperatorNotTrusted',
      `${this.access.name} does not trust the operator key ${this.issuer}. Put a signing key of the server's operator in its Secret.`,
      CONFIGURATION_POLL_MS,
    );
  }

  private remove(accounts: string[]): Promise<void> {
    const order = { sub: this.issuer, nats: { accounts } };
    return this.write('CLAIMS.DELETE', signJwt('generic', order, this.access.operatorKey));
  }

  private async write(subject: string, jwt: string): Promise<void> {
    // The server would store an untrusted JWT, and lock the account out at its next restart.
    await this.requireTrust();
    await this.store.write(subject, jwt);
  }
}
