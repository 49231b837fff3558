import { SERVER_TUNING } from '../../src/clients/temporal/tuning.ts';
import type { Part } from '../part.ts';

const NAMESPACE = 'default';

export const temporal: Part = {
  name: 'temporal',
  programs: ['temporal'],
  async start(context) {
    const port = await context.port('temporal');
    const uiPort = await context.port('temporal-ui');
    const uiUrl = `http://127.0.0.1:${uiPort}`;
    await context.run({
      name: 'temporal',
      label: `Temporal at 127.0.0.1:${port}, its UI at ${uiUrl}`,
      command: await context.program('temporal'),
      args: [
        'server',
        'start-dev',
        '--ip=127.0.0.1',
        `--port=${port}`,
        `--ui-port=${uiPort}`,
        `--http-port=${await context.port('temporal-http')}`,
        `--metrics-port=${await context.port('temporal-metrics')}`,
        `--db-filename=${context.path('temporal', 'temporal.db')}`,
        ...SERVER_TUNING.args,
        ...['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      ],
      env: { ...SERVER_TUNING.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
      // The UI asks the server, so this covers both.
      ready: { url: `${uiUrl}/api/v1/namespaces/${NAMESPACE}` },
    });
    context.setEnv({
      TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
      TEMPORAL_NAMESPACE: NAMESPACE,
      TEMPORAL_UI_URL: uiUrl,
      AUTHLOOM_TEMPORAL_UI_URL: uiUrl,
    });
  },
};
