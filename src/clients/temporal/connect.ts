import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, stall } from '../../api/problem.ts';

export type TemporalConfig = ReturnType<typeof loadClientConnectConfig>;

function loadProfile(): TemporalConfig {
  try {
    return loadClientConnectConfig();
  } catch (error) {
    const { line, codeblock } = error as { line?: number; codeblock?: string };
    if (codeblock === undefined) throw error;
    // The parser's own message quotes the lines around the mistake, which may hold the API key.
    throw stall(
      'InvalidProfile',
      `Temporal's configuration file is not valid TOML: see line ${line}. Correct it.`,
    );
  }
}

/** From the standard TEMPORAL_* variables and profile. */
export function temporalConfig(): TemporalConfig {
  const { connectionOptions, namespace = 'default' } = loadProfile();
  const { apiKey, metadata } = connectionOptions;
  // Temporal Cloud's regional endpoints route an API key's calls by this header.
  if (apiKey) connectionOptions.metadata = { 'temporal-namespace': namespace, ...metadata };
  return { connectionOptions, namespace };
}

const RESOURCE_EXHAUSTED = 8;

/** A run that is closing refuses signals for a moment, with the code that otherwise asks for a long pause. */
export function firstRetryMs({ code, details }: { code: number; details: string }): number {
  if (code !== RESOURCE_EXHAUSTED) return 100;
  return /workflow is (closing|busy)/i.test(details) ? 20 : 1000;
}

/** Connects on first use, and again after an outage. */
export function temporalClient({ connectionOptions, namespace }: TemporalConfig): Client {
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 3000 };
  // The default retries outlast a call's deadline, which then hides the cause. Callers try again themselves.
  const retries = defaultGrpcRetryOptions({ maxAttempts: 5, initialIntervalMs: firstRetryMs });
  const interceptors = [makeGrpcRetryInterceptor(retries)];
  return new Client({
    connection: Connection.lazy({ ...connectionOptions, channelArgs, interceptors }),
    namespace,
  });
}

const CREDENTIALS = 'Check TEMPORAL_API_KEY or the TEMPORAL_TLS_* certificate, and its rights.';
const ADVICE_BY_CODE: Record<number, string> = {
  5: 'Create the namespace, or correct TEMPORAL_NAMESPACE.',
  7: CREDENTIALS,
  16: CREDENTIALS,
};

/** A failed call as its cause and the next move. The SDK's own message is only "Failed to ...". */
export function temporalTrouble({ connection }: Client, error: unknown): string {
  let cause = error;
  while (!isGrpcServiceError(cause) && cause instanceof Error && cause.cause) cause = cause.cause;
  const { address } = (connection as Connection).options;
  const said = (isGrpcServiceError(cause) ? cause.details : messageOf(cause))
    .replace(/ \(\d{4}-[^)]*\)|\.? Resolution note:.*/gs, '')
    .replace(/[.\s]+$/, '');
  const advice = isGrpcServiceError(cause) && ADVICE_BY_CODE[cause.code];
  return `Temporal at ${address}: ${said}. ${advice || 'Check TEMPORAL_ADDRESS and TEMPORAL_TLS.'}`;
}
