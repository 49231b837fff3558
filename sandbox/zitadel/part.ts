import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { dsnOf } from '../database/address.ts';
import { serverSettings } from '../database/part.ts';
import { DatabaseServer } from '../database/server.ts';
import type { Context, Part } from '../part.ts';
import { NEVER, newKeyPair } from './model.ts';
import { realZitadel, SANDBOX_SETTINGS, zitadelCommand } from './program.ts';

const DOMAIN = '127.0.0.1';
const ADMIN = 'zitadel-admin-sa';
const SYSTEM_USER = 'sandbox-system';

type File = 'config.yaml' | 'masterkey' | 'admin.pat' | 'admin.json' | 'system.key' | 'system.pub';

const fileIn = (context: Context, name: File): string => context.path('zitadel', name);

function writeKeysOnce(context: Context): void {
  if (existsSync(fileIn(context, 'masterkey'))) return;
  const { publicKey, privateKey } = newKeyPair();
  writeFileSync(fileIn(context, 'system.pub'), publicKey);
  writeFileSync(fileIn(context, 'system.key'), privateKey, { mode: 0o600 });
  writeFileSync(fileIn(context, 'masterkey'), randomBytes(16).toString('hex'), { mode: 0o600 });
}

function configuration(context: Context, port: number, dsn: string): object {
  return {
    Port: port,
    ExternalPort: port,
    ExternalDomain: DOMAIN,
    ExternalSecure: false,
    Database: { Postgres: { DSN: dsn } },
    SystemAPIUsers: { [SYSTEM_USER]: { Path: fileIn(context, 'system.pub') } },
    FirstInstance: {
      MachineKeyPath: fileIn(context, 'admin.json'),
      PatPath: fileIn(context, 'admin.pat'),
      Org: {
        Human: { Password: `${randomBytes(18).toString('base64')}aA1!` },
        Machine: {
          Machine: { Username: ADMIN, Name: 'Sandbox admin' },
          MachineKey: { Type: 1, ExpirationDate: NEVER },
          Pat: { ExpirationDate: NEVER },
        },
      },
    },
  };
}

/** One instance that is always there, for the zitadel module. */
export const zitadel: Part = {
  name: 'zitadel',
  after: ['database', 'kubernetes'],
  async start(context) {
    const port = await context.port('zitadel');
    const url = `http://${DOMAIN}:${port}`;
    const database = await new DatabaseServer(await serverSettings(context)).open(
      'sandbox-standing-instance',
    );
    const config = fileIn(context, 'config.yaml');
    writeKeysOnce(context);
    writeFileSync(config, stringify(configuration(context, port, dsnOf(database))), { mode: 0o600 });

    const [command, ...words] = zitadelCommand();
    const keyed = ['--config', config, '--masterkeyFile', fileIn(context, 'masterkey')];
    const options = { env: SANDBOX_SETTINGS, extendEnv: false, cwd: context.dir };
    await execa(command, [...words, 'init', '--config', config], options);
    await execa(
      command,
      [...words, 'setup', ...keyed, '--steps', config, '--init-projections=true'],
      options,
    );
    await context.run({
      name: 'zitadel',
      label: `${realZitadel() ? 'Zitadel' : 'Zitadel stand-in'} at ${url}`,
      command,
      args: [...words, 'start', ...keyed],
      env: SANDBOX_SETTINGS,
      ready: { url: `${url}/debug/ready` },
    });

    const data = { [`${ADMIN}.json`]: readFileSync(fileIn(context, 'admin.json'), 'base64') };
    await context.apply([manifest(NAMESPACE, { name: 'zitadel' })]);
    await context.apply([manifest(SECRET, { name: ADMIN, namespace: 'zitadel' }, { data })]);
    context.setEnv({
      ZITADEL_URL: url,
      ZITADEL_PAT_FILE: fileIn(context, 'admin.pat'),
      ZITADEL_KEY_FILE: fileIn(context, 'admin.json'),
      ZITADEL_SYSTEM_USER: SYSTEM_USER,
      ZITADEL_SYSTEM_KEY_FILE: fileIn(context, 'system.key'),
      AUTHLOOM_ZITADEL_DOMAIN: DOMAIN,
      AUTHLOOM_ZITADEL_PORT: String(port),
    });
  },
};
