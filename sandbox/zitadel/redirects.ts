// Where an app that uses the code flow may send people, and what Zitadel marks in its settings.
import type { App } from './tenant-model.ts';

const [WEB, BROWSER, NATIVE] = [0, 1, 2];

const schemeOf = (uri: string): string => /^https?(?=:\/\/)/.exec(uri)?.[0] ?? 'custom';
const isLoopback = (uri: string): boolean =>
  URL.canParse(uri) && /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(uri).hostname);

export function mayReturnTo(
  { appType = WEB, devMode, redirectUris = [] }: App['config'],
  uri: string,
): boolean {
  if (!redirectUris.includes(uri)) return false;
  if (schemeOf(uri) === 'custom') return appType === NATIVE;
  return schemeOf(uri) === 'https' || !!devMode || appType === WEB || (appType === NATIVE && isLoopback(uri));
}

export function complianceOf({ appType = WEB, redirectUris = [] }: App['config']): object {
  const plain = redirectUris.filter((uri) => schemeOf(uri) === 'http');
  const marks = Object.entries({
    NoRedirectUris: redirectUris.length === 0,
    'Code.RedirectUris.HttpOnlyForWeb': appType === BROWSER && plain.length > 0,
    'Native.RedirectUris.MustBeHttpLocalhost': appType === NATIVE && !plain.every(isLoopback),
    'Code.RedirectUris.CustomOnlyForNative':
      appType !== NATIVE && redirectUris.some((uri) => schemeOf(uri) === 'custom'),
  }).flatMap(([key, holds]) => (holds ? key : []));
  const keys = marks.length > 0 ? ['NotCompliant', ...marks] : [];
  return {
    noneCompliant: keys.length > 0,
    complianceProblems: keys.map((key) => ({ key: `Application.OIDC.V1.${key}` })),
  };
}
