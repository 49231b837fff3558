import { ADOPT, isPaused, type Kind } from '../../api/kind.ts';
import { TRUSTED_DOMAIN, allows, configPathOf } from '../../api/provider/kinds.ts';
import type { MailUser, SmtpConfig, TrustedDomain } from '../../api/provider/schema.ts';
import { conditionOf, type KubeObject } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import { DISPLACED } from './smtp.ts';

/** A condition, since Crossplane's CRDs would drop a status field of ours. It is there only while False. */
export const OWNED = 'Owned';

export const ownedCondition = (found: boolean | undefined, what: string): ConditionFacts | null =>
  found
    ? condition(
        false,
        'Found',
        `This object did not make ${what}, and leaves it. To own it, set ${ADOPT}=true.`,
      )
    : null;

/** The ID in status, unless it stands for something that was only found. Crossplane's provider leaves it there too. */
export function madeId(object: TrustedDomain | SmtpConfig): string | undefined {
  return conditionOf(object, OWNED)?.status === 'False' ? undefined : object.status?.atProvider?.id;
}

const isClusterWide = (configPath: string): boolean => !configPath.includes('/');

/**
 * The external names that an object made or was handed. A tenant's own ProviderConfig may lead to a server that says
 * anything, so what it recorded counts through another one only if that one's owner allows the namespace.
 */
export function madeDomains(object: TrustedDomain, { allowed }: { allowed: boolean }): string[] {
  const { owned, handedOver = [] } = object.status ?? {};
  const { domains = [], providerConfig } = owned ?? { domains: [madeId(object) ?? ''] };
  const counts = (path = configPathOf(object)): boolean =>
    allowed || path === configPathOf(object) || isClusterWide(path);
  const records = [...domains.map((id) => ({ id, providerConfig })), ...handedOver];
  return [...new Set(records.flatMap(({ id, providerConfig }) => (id && counts(providerConfig) ? id : [])))];
}

/** The annotation is written before any provider is added. */
export const mayHaveProviders = (config: SmtpConfig): boolean =>
  config.metadata.annotations?.[DISPLACED] !== undefined || madeId(config) !== undefined;

export const isRefused = ({ consent }: MailUser): boolean => consent === 'Refused';

export const UNINSTALLED = 'ZitadelUninstalled';

/** Whether the object has seen its Zitadel go, and so knows without its ProviderConfig that no clean-up is possible. */
export const sawUninstall = (object: KubeObject): boolean =>
  conditionOf(object, 'Reconciling')?.reason === UNINSTALLED;

/** Whether an object keeps its ProviderConfig from being deleted. */
export function holdsConfig(
  kind: Kind,
  user: KubeObject,
  { serverRemoved }: { serverRemoved: boolean },
): boolean {
  const object = user as TrustedDomain & SmtpConfig;
  const made =
    kind === TRUSTED_DOMAIN ? madeDomains(object, { allowed: true }).length > 0 : mayHaveProviders(object);
  if (!made || !allows(object.spec.managementPolicies, 'Delete')) return false;
  return !serverRemoved || !(sawUninstall(user) || isPaused(user, kind));
}
