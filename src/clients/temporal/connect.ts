import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';

export type TemporalConfig = ReturnType<typeof loadClientConnectConfig>;

/** From the standard TEMPORAL_* variables and profile. */
export const temporalConfig = (): TemporalConfig => loadClientConnectConfig();

/** Connects on first use, and again after an outage. */
export function temporalClient({ connectionOptions, namespace }: TemporalConfig): Client {
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 3000 };
  return new Client({ connection: Connection.lazy({ ...connectionOptions, channelArgs }), namespace });
}
