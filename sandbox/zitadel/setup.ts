import { writeFileSync } from 'node:fs';
import { externalDomain, type Config } from './config.ts';
import {
  hasPassed,
  INSTANCES,
  issueMachineKey,
  issueToken,
  MEMBERSHIPS,
  NEVER,
  newRow,
  ORGS,
  SCHEMA,
  USERS,
  type Instance,
  type User,
} from './model.ts';
import { storePassword } from './services/passwords.ts';
import type { Store } from './store.ts';
import { PROJECTS } from './tenant-model.ts';

export function init(store: Store): void {
  if (store.rows(SCHEMA).length === 0) store.rows(SCHEMA).push({});
}

/** Like Zitadel, this does not notice a masterkey that has changed. The tokens just stop working. */
export function unlock(store: Store, masterkey: string): { firstInstanceDone?: boolean } {
  const bytes = Buffer.byteLength(masterkey);
  if (bytes !== 32) throw new Error(`masterkey must be 32 bytes, but is ${bytes}`);
  const [schema] = store.rows(SCHEMA);
  if (!schema) throw new Error('relation "eventstore.events2" does not exist (SQLSTATE 42P01)');
  store.masterkey = masterkey;
  return schema;
}

export function setup(store: Store, config: Config, steps: Config, masterkey: string): void {
  const schema = unlock(store, masterkey);
  const domain = externalDomain(config);
  if (!schema.firstInstanceDone && !steps.flag('FirstInstance.Skip'))
    createFirstInstance(store, steps, domain);
  schema.firstInstanceDone = true;
  for (const { domains } of store.rows(INSTANCES)) if (!domains.includes(domain)) domains.push(domain);
}

function createFirstInstance(store: Store, steps: Config, domain: string): void {
  const setting = (path: string, fallback?: string): string => steps.text(`FirstInstance.${path}`, fallback);
  const org = { ...newRow(), name: setting('Org.Name', 'ZITADEL') };
  const instance: Instance = {
    ...newRow(),
    name: setting('InstanceName', 'ZITADEL'),
    domains: [`zitadel-${org.id.slice(-6)}.${domain}`, domain],
    defaultOrgId: org.id,
  };
  store.rows(ORGS).push(org);
  store.rows(INSTANCES).push(instance);
  store.rows(PROJECTS).push({ ...newRow(), orgId: org.id, name: 'ZITADEL', roles: [], settings: {} });

  const addUser = (role: string, fields: Pick<User, 'username' | 'machine' | 'human'>): string => {
    const user = { ...newRow(), orgId: org.id, ...fields };
    const memberships = store.rows(MEMBERSHIPS);
    store.rows(USERS).push(user);
    memberships.push({ userId: user.id, type: 'IAM', aggregateId: instance.id, roles: [role] });
    if (role === 'IAM_OWNER') {
      memberships.push({ userId: user.id, type: 'Organization', aggregateId: org.id, roles: ['ORG_OWNER'] });
    }
    return user.id;
  };
  const expiry = (path: string): string => {
    const time = new Date(setting(`${path}.ExpirationDate`, NEVER)).toISOString();
    if (hasPassed(time)) throw new Error('ID=DOMAIN-dv3t5 Message=Errors.AuthNKey.ExpireBeforeNow');
    return time;
  };
  const files: [string, string][] = [];
  const addMachine = (path: string, role: string, patPath: string): void => {
    const username = setting(`${path}.Machine.Username`);
    if (!username) return;
    const machine = { name: setting(`${path}.Machine.Name`), description: '', accessTokenType: 0 };
    const userId = addUser(role, { username, machine });
    if (setting(`${path}.MachineKey.Type`)) {
      files.push(['MachineKeyPath', issueMachineKey(store, userId, expiry(`${path}.MachineKey`)).keyFile]);
    }
    if (setting(`${path}.Pat.ExpirationDate`)) {
      const { token } = issueToken(store, { userId, kind: 'personal', expiresAt: expiry(`${path}.Pat`) });
      files.push([patPath, token]);
    }
  };

  addMachine('Org.Machine', 'IAM_OWNER', 'PatPath');
  addMachine('Org.LoginClient', 'IAM_LOGIN_CLIENT', 'LoginClientPatPath');
  const name = setting('Org.Human.UserName', 'zitadel-admin');
  const username = name.includes('@')
    ? name
    : `${name}@${org.name.toLowerCase().replaceAll(' ', '-')}.${domain}`;
  const admin = addUser('IAM_OWNER', {
    username,
    human: {
      givenName: setting('Org.Human.FirstName', 'ZITADEL'),
      familyName: setting('Org.Human.LastName', 'Admin'),
      email: setting('Org.Human.Email.Address', username),
      verified: true,
    },
  });
  storePassword(store, admin, setting('Org.Human.Password', 'Password1!'));

  for (const [path, content] of files) {
    if (setting(path)) writeFileSync(setting(path), `${content}\n`, { mode: 0o600 });
    else console.log(content);
  }
}
