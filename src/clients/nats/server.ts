import { setTimeout as delay } from 'node:timers/promises';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import type { AccountClaims, UserClaims } from '../../api/nats/claims.ts';
import { retry, stall, wait } from '../../api/problem.ts';
import { sharedRead } from '../shared-reads.ts';
import { poll } from '../step.ts';
import { REQUEST_TIMEOUT_MS, closingOnAbort, isNoResponders, type NatsPool } from './connection.ts';
import { decodeJwt, issueCreds, signJwt, type Creds } from './jwt.ts';
import type { Key } from './keys.ts';
import type { Provider } from './provider.ts';
import { CONFIGURATION_POLL_MS, SystemAccount, request, type SystemAccess } from './system-account.ts';
import { ServerTraffic } from './traffic.ts';

const LOOKUP_PATIENCE_MS = 150;
const SPREAD_MS = 2000;

export interface ServerAccess extends SystemAccess {
  operatorKey: Key;
}

/** nats-server in operator mode with a full resolver, managed through its system account. */
export class NatsServer implements Provider {
  readonly issuer: string;
  readonly traffic: ServerTraffic;
  private readonly system: SystemAccount;

  constructor(
    pool: NatsPool,
    private readonly access: ServerAccess,
  ) {
    this.issuer = access.operatorKey.publicKey;
    this.system = new SystemAccount(pool, access);
    this.traffic = new ServerTraffic(this.system);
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

  listAccounts = (): Promise<string[]> => this.system.connected((connection) => this.list(connection));

  async getAccount(id: string): Promise<AccountClaims | undefined> {
    if (!/^A[A-Z2-7]{55}$/.test(id)) throw stall('InvalidId', `"${id}" is no account ID. Correct the label.`);
    const jwt = await sharedRead(`${this.system.key}/${id}`, () => this.lookUp(id));
    if (!jwt) return undefined;
    // Whoever writes a NatsCluster chooses the server, and with it the answer.
    const claims = decodeJwt<AccountClaims>(jwt);
    return claims?.sub === id ? claims : { sub: id, nats: {} };
  }

  async putAccount(claims: AccountClaims): Promise<void> {
    const jwt = signJwt('account', claims, this.access.operatorKey);
    await this.write('CLAIMS.UPDATE', jwt);
    // An earlier push that was still on its way may have landed on top of this one.
    if (await poll(async () => (await this.lookUp(claims.sub)) === jwt, { timeoutMs: SPREAD_MS })) return;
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
    await this.system.connected(async (connection) => {
      const send = (): Promise<Msg> => request(connection, subject, jwt, 2 * REQUEST_TIMEOUT_MS);
      this.system.dataIn(await closingOnAbort(connection, REQUEST_TIMEOUT_MS, send));
    });
  }

  /** Empty if there is no such account. */
  private lookUp(id: string): Promise<string> {
    return this.system.connected(async (connection) => {
      const lookup = request(connection, `ACCOUNT.${id}.CLAIMS.LOOKUP`);
      // Before 2.10 a server says nothing about an unknown account, so only its list can tell.
      const prompt = await Promise.race([lookup, delay(LOOKUP_PATIENCE_MS)]);
      return prompt || (await this.list(connection)).includes(id) ? (await lookup).string() : '';
    });
  }

  private async list(connection: NatsConnection): Promise<string[]> {
    return this.system.dataIn<string[]>(await request(connection, 'CLAIMS.LIST')) ?? [];
  }
}
