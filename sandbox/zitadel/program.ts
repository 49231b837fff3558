import { resolve } from 'node:path';
import { projectFile } from '../project.ts';

export const realZitadel = (): string | undefined =>
  process.env.ZITADEL_BIN ? resolve(process.env.ZITADEL_BIN) : undefined;

/** The words that run Zitadel or its stand-in. */
export function zitadelCommand(): [string, ...string[]] {
  const real = realZitadel();
  return real ? [real] : [process.execPath, projectFile('dist/sandbox/zitadel/main.js')];
}

/** Set on every Zitadel that the sandbox starts. Variables win over any configuration file. */
export const SANDBOX_SETTINGS: Record<string, string> = {
  // By default it asks a cloud metadata address for its machine ID, and pings its maker.
  ZITADEL_MACHINE_IDENTIFICATION_WEBHOOK_ENABLED: 'false',
  ZITADEL_MACHINE_IDENTIFICATION_PRIVATEIP_ENABLED: 'false',
  ZITADEL_MACHINE_IDENTIFICATION_HOSTNAME_ENABLED: 'true',
  ZITADEL_SERVICEPING_ENABLED: 'false',
  // Off by default, but values could point them outside.
  ZITADEL_TELEMETRY_ENABLED: 'false',
  ZITADEL_TRACING_TYPE: 'none',
  ZITADEL_PROFILER_TYPE: 'none',
  ZITADEL_INSTRUMENTATION_TRACE_EXPORTER_TYPE: 'none',
  ZITADEL_INSTRUMENTATION_METRIC_EXPORTER_TYPE: 'none',
  ZITADEL_INSTRUMENTATION_LOG_EXPORTER_TYPE: 'none',
  ZITADEL_INSTRUMENTATION_PROFILE_EXPORTER_TYPE: 'none',
  ZITADEL_CACHES_CONNECTORS_REDIS_ENABLED: 'false',
  ZITADEL_TLS_ENABLED: 'false',
  // By default it calls no target on loopback, and any outside. Here it is the other way round.
  ZITADEL_HTTPCLIENT_DENYLIST:
    '0.0.0.0/2,64.0.0.0/3,96.0.0.0/4,112.0.0.0/5,120.0.0.0/6,124.0.0.0/7,126.0.0.0/8,128.0.0.0/1,::/0',
  // For speed: the chart waits five minutes for a database, and the default hash takes a second.
  ZITADEL_DATABASE_POSTGRES_AWAITINITIALCONN: '0s',
  ZITADEL_SYSTEMDEFAULTS_PASSWORDHASHER_HASHER_COST: '10',
};
