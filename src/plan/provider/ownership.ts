// What the marks on an object say that it has made.
import { digest } from '../../api/fingerprint.ts';
import { adopts, isPaused } from '../../api/kind.ts';
import * as kinds from '../../api/provider/kinds.ts';
import type { ManagedObject } from '../../api/provider/managed-kind.ts';
import type { ProviderConfig, SmtpConfig, TrustedDomain } from '../../api/provider/schema.ts';
import { conditionOf, type KubeObject, type Name } from '../../api/resource.ts';
import { consentTo, type Use } from '../consent.ts';
import { sawUninstall } from './config-use.ts';

const { DISPLACED, EXTERNAL_NAME, OWNED, TRUSTED_DOMAIN, allows, configPathOf, doubtAbout } = kinds;

/** The ID in status, unless it stands for something that was only found. Crossplane's provider leaves it there too. */
export function madeId(object: KubeObject<unknown, { atProvider?: { id?: string } }>): string | undefined {
  return conditionOf(object, OWNED)?.status === 'False' ? undefined : object.status?.atProvider?.id;
}

const isClusterWide = (configPath: string): boolean => !configPath.includes('/');

/**
 * The external names that an object made, was handed or adopts. A tenant's own ProviderConfig may lead to a server that
 * says anything, so what it recorded counts through another one only if that one's owner allows the namespace.
 */
export function madeDomains(object: TrustedDomain, { allowed }: { allowed: boolean }): string[] {
  const { owned, handedOver = [], atProvider } = object.status ?? {};
  const { domains = [], providerConfig } = owned ?? { domains: [madeId(object)] };
  const counts = (path = configPathOf(object)): boolean =>
    allowed || path === configPathOf(object) || isClusterWide(path);
  const adopted = adopts(object) && allowed ? [atProvider?.id] : [];
  const records = [...[...domains, ...adopted].map((id) => ({ id, providerConfig })), ...handedOver];
  return [...new Set(records.flatMap(({ id, providerConfig }) => (id && counts(providerConfig) ? id : [])))];
}

type Listed = { id: string; description: string };

export const ownerIn = ({ description }: Listed): string | undefined => kinds.MARK.exec(description)?.[1];

/** By name, not UID, so that an object that is applied again finds the provider it left behind. */
export const ownerOf = (cluster: string, config: Name): string =>
  digest([cluster, config.namespace, config.name]);

/** Tells the providers that have the mark of one of the Configs, or one of the IDs. */
export function markedBy(cluster: string, configs: Name[], ids: unknown[] = []): (one: Listed) => boolean {
  const owners = new Set<unknown>(configs.map((config) => ownerOf(cluster, config)));
  return (one) => owners.has(ownerIn(one)) || ids.includes(one.id);
}

/** An ID counts only with consent: a tenant can write the annotation, and get any ID into status from a server of its own. */
export function ownIds(config: SmtpConfig, use?: Use): unknown[] {
  if (use && consentTo(use) === 'Refused') return [];
  return [madeId(config), adopts(config) && config.metadata.annotations?.[EXTERNAL_NAME]];
}

/** A use that was served before anyone asked for consent goes on. Unless status shows that, the provider's mark must. */
export function proofOfUse(config: SmtpConfig, use: Use): 'none' | 'status' | 'mark' {
  if (madeId(config) === undefined || consentTo({ ...use, served: true }) === consentTo(use)) return 'none';
  return doubtAbout(config) === undefined ? 'status' : 'mark';
}

/** The annotation is written before any provider is added. */
export const mayHaveProviders = (config: SmtpConfig): boolean =>
  config.metadata.annotations?.[DISPLACED] !== undefined || madeId(config) !== undefined;

/** Whether an object keeps its ProviderConfig from being deleted. */
export function holdsConfig(user: KubeObject, config: ProviderConfig): boolean {
  const object = user as TrustedDomain & SmtpConfig;
  const isDomain = user.kind === TRUSTED_DOMAIN.kind;
  const { atProvider, pending } = (user as ManagedObject).status ?? {};
  const wrote = user.kind === kinds.SMTP_CONFIG.kind ? mayHaveProviders(object) : (atProvider?.id ?? pending);
  const made = isDomain ? madeDomains(object, { allowed: true }).length > 0 : wrote;
  if (!made || !allows(object.spec.managementPolicies, 'Delete')) return false;
  return !kinds.goesWithItsServer(config) || !(sawUninstall(user) || isPaused(user));
}
