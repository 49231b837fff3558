export { reconcileInstance } from './instance.ts';
export { reconcileClusterProviderConfig, reconcileProviderConfig } from './provider-config.ts';
export { reconcileConfig, switchSmtpProvider } from './smtp.ts';
export { reconcileTrustedDomain } from './trusted-domain.ts';
