// A stand-in for the zitadel program: the same commands, configuration files and variables.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { databaseOf } from '../database/address.ts';
import { Config } from './config.ts';
import { init, setup, unlock } from './setup.ts';
import { Store } from './store.ts';

async function main(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: {
      config: { type: 'string', multiple: true, default: [] },
      steps: { type: 'string', multiple: true, default: [] },
      masterkey: { type: 'string', short: 'm' },
      masterkeyFile: { type: 'string' },
      masterkeyFromEnv: { type: 'boolean' },
      tlsMode: { type: 'string' },
      'init-projections': { type: 'string' },
    },
  });
  const config = new Config(values.config, process.env);
  const store = new Store(databaseOf(config));
  const masterkey = (): string => {
    if (values.masterkeyFromEnv) return process.env.ZITADEL_MASTERKEY ?? '';
    return values.masterkeyFile ? readFileSync(values.masterkeyFile, 'utf8') : (values.masterkey ?? '');
  };

  switch (positionals[0]) {
    case 'init':
      return store.transact(() => init(store));
    case 'setup':
      return store.transact(() => setup(store, config, new Config(values.steps, process.env), masterkey()));
    case 'start': {
      store.transact(() => unlock(store, masterkey()));
      // Loaded late: the service definitions are megabytes that the other commands do not need.
      const { serve } = await import('./server.ts');
      return serve({ store, config });
    }
    default:
      throw new Error('the commands are init, setup and start');
  }
}

await main().catch((error: unknown) => {
  console.error(`Zitadel stand-in: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});
