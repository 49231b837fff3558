import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { SignJWT } from 'jose';
import { canonical, digest } from '../../api/fingerprint.ts';
import { manifest, type KubeObject } from '../../api/resource.ts';
import type { Copies } from '../../api/trust/backend.ts';
import { AUDIENCE, ISSUER_MIRROR, MANAGED, idOf, prefixOf, type Owner } from '../../api/trust/kinds.ts';
import { publicKey } from '../../api/trust/schema.ts';
import type { MirrorAddress, MirrorFields, Progress, Registration } from '../../api/trust/schema.ts';
import { NO_MIRROR } from '../../api/trust/settings.ts';
import { certificatesIn } from '../https/authorities.ts';
import { FetchError, fetchJson } from '../https/request.ts';
import { unlessUnserved, urlPath, type Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import type { Routed } from './config-document.ts';
import { DOCUMENT_LIMIT } from './issuer.ts';
import type { OnboardingServer } from './onboarding.ts';

const REGISTRATION_LABEL = 'authloom.io/registration';

// No object has this UID.
const NOBODY: Owner = { source: 'controlplane', uid: '00000000-0000-0000-0000-000000000000', name: 'trial' };
export const TRIAL_ID = idOf(NOBODY);

type Copy = KubeObject & MirrorFields;
type Trial = NonNullable<Progress['trial']>;
type Obstacle = { message: string; refused: boolean };

/** A copy never changes its issuer, since a file that the API server has yet to load may name it. */
const nameOf = (id: string, issuerURL: string): string => `${id}-${digest(issuerURL)}`;
const urlOf = ({ url }: MirrorAddress, name: string): string => url + urlPath(ISSUER_MIRROR, { name });

/** The entry that tries an address. Its issuer is a name that nobody dials, and new for each trial. */
export const trialEntry = ({ url, ca, startedAt }: Trial): Registration => ({
  owner: NOBODY,
  issuerURL: `https://mirror-trial.authloom.invalid/${digest([url, ca, startedAt])}`,
  audiences: [AUDIENCE],
  algorithms: ['ES256'],
  keys: '0',
  keySet: [],
});

/** The registration as its entry has it: by way of its copy, if there is a mirror. */
export function routed({ mirror, trial }: Progress, registration: Registration): Routed {
  const id = idOf(registration.owner);
  const address = id === TRIAL_ID ? trial : mirror;
  if (!address) return registration;
  const discoveryURL = urlOf(address, nameOf(id, registration.issuerURL));
  return { ...registration, discoveryURL, ca: address.ca };
}

/** The mirror that an entry names. */
export function addressIn({ discoveryURL = '', ca }: Partial<Routed> = {}): MirrorAddress | undefined {
  const at = discoveryURL.lastIndexOf(`${urlPath(ISSUER_MIRROR)}/`);
  return at < 0 ? undefined : { url: discoveryURL.slice(0, at), ca };
}

function fieldsOf(progress: Progress, registration: Registration): MirrorFields | undefined {
  const { issuerURL: issuer, keySet: keys, discoveryURL } = routed(progress, registration);
  return discoveryURL ? { issuer, jwks_uri: discoveryURL, keys } : undefined;
}

function clusterCaOf({ transport }: Kube): string {
  const { caData, caFile } = transport.config.getCurrentCluster() ?? {};
  return caData ? Buffer.from(caData, 'base64').toString() : caFile ? readFileSync(caFile, 'utf8') : '';
}

function adviceOn({ fault, status }: FetchError): string {
  if (fault === 'certificate') return "Set --trust-mirror-url to a name from the API server's certificate.";
  if (status === 401) return 'Let the API server accept anonymous requests.';
  return status === 403
    ? 'Apply the output of authloom rbac --modules trust, or deploy/trust/mirror-reader-role.yaml.'
    : 'Set --trust-mirror-url to an address that both the worker and the API server reach.';
}

/** A token of this issuer, signed with a key that is then forgotten. */
async function tokenOfNewKey(issuer: string): Promise<{ token: string; key: object }> {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const header = { alg: 'ES256', kid: randomUUID() };
  const token = await new SignJWT({ iss: issuer, aud: AUDIENCE, sub: NOBODY.name })
    .setProtectedHeader(header)
    .setIssuedAt()
    .setExpirationTime('10m')
    .sign(pair.privateKey);
  return { token, key: { ...pair.publicKey.export({ format: 'jwk' }), ...header } };
}

/**
 * Keeps each issuer's discovery document and keys as an object in the onboarding cluster, which that
 * cluster's API server reads from itself. So no reload depends on a tenant, or on the worker being up.
 */
export class Mirror {
  constructor(
    private readonly kube: Kube,
    private readonly server: OnboardingServer,
    private readonly setting?: string,
  ) {}

  /** Read each time: a pod's CA file changes when the cluster's CA is rotated. */
  wanted(): MirrorAddress | undefined {
    if (this.setting === NO_MIRROR) return undefined;
    const ca = certificatesIn(clusterCaOf(this.kube))?.join('');
    return { url: this.setting ?? this.kube.transport.server, ca };
  }

  /** Reads as the API server will. A refusal holds for that reader too; a failed connection may not. */
  async obstacleAt(address: MirrorAddress, timeoutMs?: number): Promise<Obstacle | undefined> {
    const { ca } = address;
    const request = { guard: 'none', limitBytes: DOCUMENT_LIMIT, tls: { ca }, timeoutMs } as const;
    const error = await fetchJson(urlOf(address, 'none'), request).catch((failure: unknown) => failure);
    if (!(error instanceof FetchError) || error.status === 404) return undefined;
    return {
      message: `The mirror at ${address.url} ${error.message}. ${adviceOn(error)}`,
      refused: error.fault === 'certificate' || error.status === 401 || error.status === 403,
    };
  }

  /** Publishes the trial's copy, and says whether the API server accepts a token by it. */
  async passes(trial: Trial): Promise<boolean> {
    const entry = trialEntry(trial);
    const { token, key } = await tokenOfNewKey(entry.issuerURL);
    await this.write(TRIAL_ID, fieldsOf({ trial }, { ...entry, keySet: [publicKey.parse(key)] }));
    return (await this.server.review(token)) === prefixOf(NOBODY) + NOBODY.name;
  }

  /** With an ID, only that registration's copies. */
  async read(progress: Progress, id?: string): Promise<Copies> {
    const labels = { ...MANAGED, ...(id && { [REGISTRATION_LABEL]: id }) };
    const listed = await untracked(() => unlessUnserved(this.kube.list<Copy>(ISSUER_MIRROR, { labels })));
    const copies = listed ?? [];
    const idOfCopy = ({ metadata }: Copy): string => metadata.labels?.[REGISTRATION_LABEL] ?? '';
    const copyOf = ({ owner, issuerURL }: Registration): Copy | undefined =>
      copies.find(({ metadata }) => metadata.name === nameOf(idOf(owner), issuerURL));
    const holds = (registration: Registration): boolean => {
      const { issuer, jwks_uri, keys } = copyOf(registration) ?? {};
      const wanted = fieldsOf(progress, registration);
      return !wanted || canonical(wanted) === canonical({ issuer, jwks_uri, keys });
    };
    const put = async (registration: Registration): Promise<void> => {
      await this.write(idOf(registration.owner), fieldsOf(progress, registration));
      if (copyOf(registration)) this.refresh(registration.issuerURL);
    };
    const empty = async (copy: Copy): Promise<void> => {
      await this.write(idOfCopy(copy), { issuer: copy.issuer, jwks_uri: copy.jwks_uri, keys: [] });
      this.refresh(copy.issuer);
    };
    const removable = copies.filter((copy) => !progress.trial || idOfCopy(copy) !== TRIAL_ID);
    return {
      served: listed !== undefined,
      holds,
      put: async (registrations) =>
        void (await Promise.all(registrations.filter((one) => !holds(one)).map(put))),
      async emptyOthers(ids) {
        const revoked = removable.filter((copy) => copy.keys.length > 0 && !ids.includes(idOfCopy(copy)));
        await Promise.all(revoked.map(empty));
      },
      keepOnly: async (entries) => {
        const used = new Set(entries.map(([entry, issuerURL]) => nameOf(entry, issuerURL)));
        const unused = removable.filter(({ metadata }) => !used.has(metadata.name));
        await Promise.all(unused.map(({ metadata }) => this.kube.delete(ISSUER_MIRROR, metadata)));
      },
    };
  }

  /** A key that it does not know makes the API server read the copy again. If this is lost, the reload does it. */
  private refresh(issuerURL: string): void {
    tokenOfNewKey(issuerURL)
      .then(({ token }) => this.server.review(token))
      .catch(() => undefined);
  }

  private async write(id: string, fields: MirrorFields | undefined): Promise<void> {
    if (!fields) return;
    const metadata = { name: nameOf(id, fields.issuer), labels: { ...MANAGED, [REGISTRATION_LABEL]: id } };
    await this.kube.apply(ISSUER_MIRROR, manifest(ISSUER_MIRROR, metadata, fields));
  }
}
