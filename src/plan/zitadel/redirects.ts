// Which redirect URIs Zitadel lets each type of app use.
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { blockedBy, someOf } from '../plan.ts';

// Zitadel's numbers, which are the same in both versions of its API.
export const APP_TYPE = { confidential: 0, public: 1, native: 2 };

export interface Redirects {
  appType: number;
  redirectUris: string[];
  /** Zitadel's development mode, which has no field in the spec. */
  devMode?: boolean;
}

const LOOPBACK = /^http:\/\/(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d*)?([/?#]|$)/;

/** On loopback, or with a scheme of its own. */
const isOnDevice = (uri: string): boolean => LOOPBACK.test(uri) || /^(?!https?:)[a-z][a-z\d+.-]*:/i.test(uri);

function accepts({ appType, devMode }: Redirects, uri: string): boolean {
  if (uri.startsWith('https://')) return true;
  if (uri.startsWith('http://') && (devMode || appType === APP_TYPE.confidential)) return true;
  return appType === APP_TYPE.native && isOnDevice(uri);
}

/**
 * A public app is a native one if only that lets anybody sign in. One that works as a browser app stays so, since Zitadel
 * ends a native app's sign-in on a page of its own.
 */
export function publicAppType(redirectUris: string[], devMode?: boolean): number {
  const inBrowser = { appType: APP_TYPE.public, redirectUris, devMode };
  const isNative = redirectUris.some(isOnDevice) && !redirectUris.some((uri) => accepts(inBrowser, uri));
  return isNative ? APP_TYPE.native : APP_TYPE.public;
}

export function planRedirects(name: string, app: Redirects): Plan {
  const refused = app.redirectUris.filter((uri) => !accepts(app, uri));
  if (refused.length === 0) return {};
  const remedy = refused.every(isOnDevice)
    ? 'Set spec.type to native, or keep to https.'
    : 'Use https, or take it out of spec.redirectUris.';
  const message = `Zitadel refuses a sign-in to app ${name} that returns to ${someOf(refused)}. ${remedy}`;
  // Someone may turn development mode on, which wakes nobody.
  return blockedBy(stall('RedirectUriRefused', message, 60_000));
}
