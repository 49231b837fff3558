import { readFileSync } from 'node:fs';
import { canonical, digest } from '../../api/fingerprint.ts';
import { retry } from '../../api/problem.ts';
import { manifest, type KubeObject } from '../../api/resource.ts';
import { ISSUER_MIRROR, MANAGED, idOf } from '../../api/trust/kinds.ts';
import type { MirrorFields, Registration } from '../../api/trust/schema.ts';
import { certificatesIn } from '../https/authorities.ts';
import { FetchError, fetchJson } from '../https/request.ts';
import { urlPath, type Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import { DOCUMENT_LIMIT } from './issuer.ts';

const REGISTRATION_LABEL = 'authloom.io/registration';

type Copy = KubeObject & MirrorFields;

/** The copies at one moment. */
export interface Copies {
  holds(registration: Registration): boolean;
  put(registrations: Registration[]): Promise<void>;
  /** Takes pairs of a registration ID and an issuer URL. */
  keepOnly(entries: [string, string][]): Promise<void>;
}

/** A copy never changes its issuer, since a file that the API server has yet to load may name it. */
const nameOf = (id: string, issuerURL: string): string => `${id}-${digest(issuerURL)}`;

function clusterCaOf({ transport }: Kube): string {
  const { caData, caFile } = transport.config.getCurrentCluster() ?? {};
  return caData ? Buffer.from(caData, 'base64').toString() : caFile ? readFileSync(caFile, 'utf8') : '';
}

function adviceOn({ fault, status }: FetchError): string {
  if (fault === 'certificate') return "Use a name from the API server's certificate.";
  return status === 401 || status === 403
    ? 'Apply deploy/trust/mirror-reader-role.yaml, and let the API server accept anonymous requests.'
    : 'Use an address that both the worker and the API server reach.';
}

/**
 * Keeps each issuer's discovery document and keys as an object in the onboarding cluster, which that
 * cluster's API server reads from itself. So no reload depends on a tenant, or on the worker being up.
 */
export class Mirror {
  private authority?: { pem: string; ca?: string };

  constructor(
    private readonly kube: Kube,
    readonly url: string,
  ) {}

  /** Where the API server is to read this issuer. Undefined for one that was registered without its keys. */
  sourceOf({ owner, issuerURL, keySet }: Registration): { discoveryURL: string; ca?: string } | undefined {
    return keySet && { discoveryURL: this.addressOf(nameOf(idOf(owner), issuerURL)), ca: this.authority?.ca };
  }

  /** Reads as the API server will, and throws if that fails. */
  async check(): Promise<void> {
    const request = { guard: 'none', limitBytes: DOCUMENT_LIMIT, tls: { ca: this.currentCa() } } as const;
    await fetchJson(this.addressOf('none'), request).catch((error: unknown) => {
      if (!(error instanceof FetchError)) throw error;
      if (error.status !== 404)
        throw retry(
          'MirrorUnreadable',
          `--trust-mirror-url ${this.url} ${error.message}. ${adviceOn(error)}`,
        );
    });
  }

  /** With an ID, only that registration's copies. */
  async read(id?: string): Promise<Copies> {
    this.currentCa();
    const labels = { ...MANAGED, ...(id && { [REGISTRATION_LABEL]: id }) };
    const copies = await untracked(() => this.kube.list<Copy>(ISSUER_MIRROR, { labels }));
    const holds = (registration: Registration): boolean => {
      const name = nameOf(idOf(registration.owner), registration.issuerURL);
      const { issuer, jwks_uri, keys } = copies.find(({ metadata }) => metadata.name === name) ?? {};
      const wanted = this.fieldsOf(registration);
      return !wanted || canonical(wanted) === canonical({ issuer, jwks_uri, keys });
    };
    return {
      holds,
      put: async (registrations) => {
        // A file whose copies cannot be read would never load, and would block every later change.
        if (registrations.some(({ keySet }) => keySet)) await this.check();
        await Promise.all(registrations.filter((one) => !holds(one)).map((one) => this.write(one)));
      },
      keepOnly: async (entries) => {
        const used = new Set(entries.map(([entry, issuerURL]) => nameOf(entry, issuerURL)));
        const unused = copies.filter(({ metadata }) => !used.has(metadata.name));
        await Promise.all(unused.map(({ metadata }) => this.kube.delete(ISSUER_MIRROR, metadata)));
      },
    };
  }

  /** A pod's CA file changes when the cluster's CA is rotated. */
  private currentCa(): string | undefined {
    const pem = clusterCaOf(this.kube);
    if (this.authority?.pem !== pem) this.authority = { pem, ca: certificatesIn(pem)?.join('') };
    return this.authority.ca;
  }

  private addressOf(name: string): string {
    return this.url + urlPath(ISSUER_MIRROR, { name });
  }

  private fieldsOf(registration: Registration): MirrorFields | undefined {
    const { issuerURL: issuer, keySet: keys } = registration;
    const source = this.sourceOf(registration);
    return source && keys && { issuer, jwks_uri: source.discoveryURL, keys };
  }

  private async write(registration: Registration): Promise<void> {
    const id = idOf(registration.owner);
    const metadata = {
      name: nameOf(id, registration.issuerURL),
      labels: { ...MANAGED, [REGISTRATION_LABEL]: id },
    };
    await this.kube.apply(ISSUER_MIRROR, manifest(ISSUER_MIRROR, metadata, this.fieldsOf(registration)));
  }
}
