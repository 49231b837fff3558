import { canonical } from '../../api/fingerprint.ts';
import { Problem } from '../../api/problem.ts';
import { manifest, matchesLabels, type KubeObject } from '../../api/resource.ts';
import type { Backend, Contents, Refusal } from '../../api/trust/backend.ts';
import { MANAGED, OPENID_CONNECT, OWNER_UID, idOf, prefixOf } from '../../api/trust/kinds.ts';
import type { Registration } from '../../api/trust/schema.ts';
import type { Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import type { OnboardingServer } from './onboarding.ts';

interface Spec {
  issuerURL: string;
  audiences?: string[];
  clientID?: string;
  usernamePrefix?: string;
  [field: string]: unknown;
}
type OpenIDConnect = KubeObject<Spec>;

const isOurs = ({ metadata: { labels } }: OpenIDConnect): boolean =>
  matchesLabels(labels, MANAGED) && labels?.[OWNER_UID] !== undefined;

/** For a CRD from before `audiences`. */
const withClientId = ({ audiences, ...spec }: Spec): Spec => ({ ...spec, clientID: audiences?.[0] });

/** One OpenIDConnect object for each issuer, served by Gardener's token webhook. */
export function gardenerBackend(kube: Kube, server: OnboardingServer, maxTokenSeconds: number): Backend {
  async function read(id?: string): Promise<Contents> {
    const objects = await untracked(async () => {
      if (id === undefined) return kube.list<OpenIDConnect>(OPENID_CONNECT);
      const found = await kube.get<OpenIDConnect>(OPENID_CONNECT, { name: id });
      return found ? [found] : [];
    });
    const ours = new Map(objects.filter(isOurs).map((object) => [object.metadata.name, object]));
    const holds = (registration: Registration): boolean => {
      const found = ours.get(idOf(registration.owner));
      const wanted = specOf(registration);
      return [wanted, withClientId(wanted)].some((spec) => canonical(spec) === canonical(found?.spec));
    };
    return {
      ours: new Map([...ours].map(([name, { spec }]) => [name, spec.issuerURL])),
      foreign: objects
        .filter((object) => !isOurs(object))
        .map(({ metadata, spec: { issuerURL, usernamePrefix } }) => ({
          issuerURL,
          prefix: usernamePrefix === '-' ? '' : usernamePrefix || `${metadata.name}/`,
        })),
      holds,
      replace: async (registrations) => {
        const wanted = new Set(registrations.map(({ owner }) => idOf(owner)));
        for (const [name, { metadata }] of ours)
          if (!wanted.has(name)) await kube.delete(OPENID_CONNECT, metadata);

        const refused = new Map<string, Refusal>();
        for (const registration of registrations.filter((candidate) => !holds(candidate))) {
          const name = idOf(registration.owner);
          await put(registration, ours.get(name)).catch((error: unknown) => {
            if (!(error instanceof Problem) || error.reason === 'KubernetesUnavailable') throw error;
            refused.set(name, { reason: 'Rejected', message: error.message });
          });
        }
        return refused;
      },
    };
  }

  function specOf({ owner, issuerURL, audiences, ca, algorithms }: Registration): Spec {
    return {
      issuerURL,
      audiences,
      usernameClaim: 'sub',
      usernamePrefix: prefixOf(owner),
      supportedSigningAlgs: algorithms,
      caBundle: ca && Buffer.from(ca).toString('base64'),
      maxTokenExpirationSeconds: maxTokenSeconds,
    };
  }

  async function put(registration: Registration, found?: OpenIDConnect): Promise<void> {
    const { owner } = registration;
    const spec = specOf(registration);
    const metadata = { name: idOf(owner), labels: { ...MANAGED, [OWNER_UID]: owner.uid } };
    // Unlike an apply, this also removes what someone else has added, such as a groups claim.
    const change = (from: OpenIDConnect, to: Spec): Promise<OpenIDConnect> => {
      const fields = Object.keys({ ...from.spec, ...to }).map((field) => [field, to[field] ?? null]);
      return kube.patch(OPENID_CONNECT, metadata, { spec: Object.fromEntries(fields) });
    };
    const stored = found
      ? await change(found, spec)
      : await kube.create<OpenIDConnect>(OPENID_CONNECT, manifest(OPENID_CONNECT, metadata, { spec }));
    if (!stored.spec.audiences) await change(stored, withClientId(spec));
  }

  const isWritable = (): Promise<boolean> => server.mayPatch(OPENID_CONNECT, { name: '' });
  return { title: "Gardener's OpenIDConnect objects", capacity: Infinity, lagMs: 0, read, isWritable };
}
