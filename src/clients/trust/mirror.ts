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
// An address that only the API server can reach must not slow every write.
const CHECK_TIMEOUT_MS = 2000;

type Copy = KubeObject & MirrorFields;

/** The copies at one moment. */
export interface Copies {
  holds(registration: Registration): boolean;
  put(registrations: Registration[]): Promise<void>;
  /** Takes the issuer URL of each entry in the file, by registration ID. */
  keepOnly(entries: Map<string, string>): Promise<void>;
}

/** A copy never changes its issuer, since a file that the API server has yet to load may name it. */
const nameOf = (id: string, issuerURL: string): string => `${id}-${digest(issuerURL)}`;

function authorityOf({ transport }: Kube): string | undefined {
  const { caData, caFile } = transport.config.getCurrentCluster() ?? {};
  const pem = caData ? Buffer.from(caData, 'base64').toString() : caFile && readFileSync(caFile, 'utf8');
  return certificatesIn(pem ?? '')?.join('');
}

/**
 * Keeps each issuer's discovery document and keys as an object in the onboarding cluster, which that
 * cluster's API server reads from itself. So no reload depends on a tenant, or on the worker being up.
 */
export class Mirror {
  private readonly ca?: string;

  constructor(
    private readonly kube: Kube,
    readonly url: string,
  ) {
    this.ca = authorityOf(kube);
  }

  /** Where the API server is to read this issuer. Undefined for one that was registered without its keys. */
  sourceOf({ owner, issuerURL, keySet }: Registration): { discoveryURL: string; ca?: string } | undefined {
    return keySet && { discoveryURL: this.addressOf(nameOf(idOf(owner), issuerURL)), ca: this.ca };
  }

  /** Reads as the API server will. Throws on a refusal; false if the address cannot be reached from here. */
  async check(): Promise<boolean> {
    const request = { guard: 'none', limitBytes: DOCUMENT_LIMIT, timeoutMs: CHECK_TIMEOUT_MS } as const;
    try {
      await fetchJson(this.addressOf('none'), { ...request, tls: { ca: this.ca } });
      return true;
    } catch (error) {
      if (!(error instanceof FetchError)) throw error;
      if (error.status === 404) return true;
      if (error.fault === 'connection') return false;
      const advice =
        error.fault === 'certificate'
          ? "Use a name from the API server's certificate."
          : 'Apply deploy/trust/mirror-reader-role.yaml, and let the API server accept anonymous requests.';
      throw retry('MirrorUnreadable', `--trust-mirror-url ${this.url} ${error.message}. ${advice}`);
    }
  }

  /** With an ID, only that registration's copies. */
  async read(id?: string): Promise<Copies> {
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
        const used = new Set([...entries].map(([entry, issuerURL]) => nameOf(entry, issuerURL)));
        const unused = copies.filter(({ metadata }) => !used.has(metadata.name));
        await Promise.all(unused.map(({ metadata }) => this.kube.delete(ISSUER_MIRROR, metadata)));
      },
    };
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
