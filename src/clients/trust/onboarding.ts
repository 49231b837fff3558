import { text } from 'node:stream/consumers';
import { retry } from '../../api/problem.ts';
import { manifest, resource, type Name, type Resource } from '../../api/resource.ts';
import type { Reloads } from '../../api/trust/backend.ts';
import { TOKEN_REVIEW } from '../../api/trust/module.ts';
import { urlPath, type Kube } from '../kube/kube.ts';

const ACCESS_REVIEW = resource('authorization.k8s.io/v1', 'SelfSubjectAccessReview', { namespaced: false });
const TIMEOUT_MS = 20_000;
const METRICS_SHARED_MS = 500;

export function parseReloads(metrics: string): Reloads | undefined {
  const series = (name: string): string[] =>
    metrics.match(new RegExp(`^apiserver_authentication_config_controller_${name}\\{.*$`, 'gm')) ?? [];
  const [info = ''] = series('last_config_info');
  const label = (name: string): string | undefined => new RegExp(`[{,]${name}="([^"]*)"`).exec(info)?.[1];
  const failed = series('automatic_reloads_total').find((line) => line.includes('status="failure"'));
  const hash = label('hash');
  const failures = Number(failed?.split(' ').at(-1) ?? 0);
  return hash === undefined ? undefined : { replica: label('apiserver_id_hash') ?? '', hash, failures };
}

/** The API server that is to trust the issuers. */
export class OnboardingServer {
  private metrics?: Promise<Reloads | undefined>;

  constructor(private readonly kube: Kube) {}

  /** The user that a token authenticates as, if any. */
  async review(token: string): Promise<string | undefined> {
    type Status = { authenticated?: boolean; user?: { username?: string } };
    const { authenticated, user } = await this.ask<Status>(TOKEN_REVIEW, { token });
    return authenticated ? user?.username : undefined;
  }

  async mayPatch({ group, plural }: Resource, { name, namespace }: Name): Promise<boolean> {
    const resourceAttributes = { verb: 'patch', group, resource: plural, name, namespace };
    return (await this.ask<{ allowed: boolean }>(ACCESS_REVIEW, { resourceAttributes })).allowed;
  }

  async ownIssuers(): Promise<string[]> {
    const document = await this.read('/.well-known/openid-configuration', [404]);
    return document ? [(JSON.parse(document) as { issuer: string }).issuer] : [];
  }

  /** Undefined where the server does not tell. The page is large, so callers share one reading. */
  reloads(): Promise<Reloads | undefined> {
    const expire = (): void => void setTimeout(() => (this.metrics = undefined), METRICS_SHARED_MS).unref();
    this.metrics ??= this.read('/metrics', [403, 404])
      .then((page) => parseReloads(page ?? ''))
      .finally(expire);
    return this.metrics;
  }

  private async ask<Status>(type: Resource, spec: object): Promise<Status> {
    const body = manifest(type, { name: '' }, { spec });
    const attempt = { verb: 'create', type, target: type.plural };
    const request = { method: 'POST', path: urlPath(type), body } as const;
    return (await this.kube.send<{ status: Status }>(attempt, request)).status;
  }

  private async read(path: string, absent: number[]): Promise<string | undefined> {
    const { transport } = this.kube;
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await transport.open({ method: 'GET', path, headers: { accept: '*/*' }, signal });
    const body = await text(response).catch((error: unknown) => Promise.reject(transport.unreachable(error)));
    const { statusCode = 0 } = response;
    if (statusCode === 200) return body;
    if (absent.includes(statusCode)) return undefined;
    const message = `The API server answered HTTP ${statusCode} for ${path}. Check the worker's role.`;
    throw retry('KubernetesUnavailable', message);
  }
}
