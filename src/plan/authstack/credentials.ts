// The children that carry the admin PAT from its Secret to the observer.
import { digest } from '../../api/fingerprint.ts';
import { ALLOWED_NAMESPACES, PASSED_ON } from '../../api/kind.ts';
import { EXTERNAL_NAME, INSTANCE, providerConfigOf } from '../../api/provider/kinds.ts';
import type { Name } from '../../api/resource.ts';
import { accessOf } from './access.ts';
import { secretChild, type Child } from './children.ts';
import { CREDENTIALS_KEY, FORCE_SYNC, credentialsFromStore, pushSecret } from './external-secrets.ts';
import { atHome } from './observation.ts';
import { patEntryIn } from './pat-entry.ts';
import { PAT_PUSH, observerOf, type Stack } from './stack.ts';
import type { RemoteRef, Store } from './stores.ts';

export function pushChildren(stack: Stack, store: Store, pat: string): Child[] {
  const { key: path, property } = patEntryIn(store, stack);
  const only = [{ secretKey: 'pat', property }];
  const push = pushSecret(stack, PAT_PUSH, { store, source: stack.patSecret, path, only });
  return [{ ...push, annotations: { [FORCE_SYNC]: digest(pat) } }];
}

export const providerConfigFields = ({ name, namespace }: Name): object => ({
  spec: { credentials: { source: 'Secret', secretRef: { name, namespace, key: CREDENTIALS_KEY } } },
});

export const builtConfigOf = ({ spec, home }: Stack): ReturnType<typeof providerConfigOf> | undefined =>
  spec.providerConfig?.create ? providerConfigOf(spec.instanceDiscovery?.providerConfigRef, home) : undefined;

export function consentAnnotations(stack: Stack): Record<string, string> | undefined {
  if (stack.allowedNamespaces === undefined || builtConfigOf(stack)?.kind.namespaced) return undefined;
  return { [ALLOWED_NAMESPACES]: stack.allowedNamespaces, [PASSED_ON]: `${stack.home}/${stack.name}` };
}

/** `pat` is the PAT itself, or where the store has it. */
export function providerChildren(stack: Stack, pat: string | RemoteRef, ca?: string): Child[] {
  const config = providerConfigOf(stack.spec.instanceDiscovery?.providerConfigRef, stack.home);
  const json = (token: string): string =>
    JSON.stringify({ access_token: token.trim(), ...accessOf(stack, ca) });
  // Two names, so that turning the push on or off never has two writers on one Secret.
  const credentials: Child =
    typeof pat === 'object'
      ? credentialsFromStore(stack, `${stack.release}-credentials`, atHome(stack), { pat, ca })
      : secretChild(`${stack.release}-admin-credentials`, atHome(stack), { [CREDENTIALS_KEY]: json(pat) });
  const fields = providerConfigFields(credentials);
  return [credentials, { type: config.kind, ...config.name, fields, annotations: consentAnnotations(stack) }];
}

/** With `expectedId`, the observer accepts no other instance. */
export function observerChildren(stack: Stack, expectedId?: string): Child[] {
  const { providerConfigRef } = stack.spec.instanceDiscovery ?? {};
  const fields = { spec: { managementPolicies: ['Observe'], providerConfigRef } };
  const initialAnnotations = expectedId ? { [EXTERNAL_NAME]: expectedId } : undefined;
  return [{ type: INSTANCE, ...observerOf(stack), fields, initialAnnotations, unpoliced: true }];
}
