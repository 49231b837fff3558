import { asRefusal } from '../errors.ts';
import type { Visit } from '../origin.ts';
import { invoke } from '../rpc.ts';
import { assetRoute } from '../services/branding.ts';
import { methodAt } from '../services/index.ts';
import { TARGET_ROUTES } from '../services/targets.ts';
import { oidcRoutes } from './oidc.ts';
import { ok, type Reply, type Route } from './route.ts';

const ROUTES: Record<string, Route> = {
  'GET /debug/ready': () => ok('"ok"'),
  'GET /debug/healthz': () => ok('"ok"'),
  ...oidcRoutes,
};

const USER = '/zitadel.user.v2.UserService';

/** REST forms of gRPC methods. Named groups are fields of the request. */
const GATEWAY: [RegExp, string][] = [
  ...TARGET_ROUTES,
  [/^GET \/auth\/v1\/users\/me$/, '/zitadel.auth.v1.AuthService/GetMyUser'],
  [/^GET \/admin\/v1\/instances\/me$/, '/zitadel.admin.v1.AdminService/GetMyInstance'],
  [
    /^POST \/management\/v1\/users\/(?<id>[^/]+)\/_deactivate$/,
    '/zitadel.management.v1.ManagementService/DeactivateUser',
  ],
  [/^POST \/v2\/sessions$/, '/zitadel.session.v2.SessionService/CreateSession'],
  [/^POST \/v2\/users\/pats\/search$/, `${USER}/ListPersonalAccessTokens`],
  [/^POST \/v2\/users\/(?<userId>[^/]+)\/pats$/, `${USER}/AddPersonalAccessToken`],
  [/^DELETE \/v2\/users\/(?<userId>[^/]+)\/pats\/(?<tokenId>[^/]+)$/, `${USER}/RemovePersonalAccessToken`],
];

const HTTP_STATUS: Record<number, number> = { 3: 400, 5: 404, 6: 409, 7: 403, 9: 400, 12: 501, 16: 401 };

async function gateway(line: string, body: string, visit: Visit): Promise<Reply> {
  const [pattern, path = ''] = GATEWAY.find(([candidate]) => candidate.test(line)) ?? [];
  const method = methodAt(path);
  if (!method) return { status: 404, body: { code: 5, message: 'Not Found' } };
  const request = method.requestType.fromJSON({
    ...JSON.parse(body || '{}'),
    ...pattern?.exec(line)?.groups,
  });
  const reply = method.responseType.toJSON(await invoke(method, request, visit));
  return { status: method.name === 'CreateSession' ? 201 : 200, body: reply };
}

export async function answer(verb: string, url: string, body: string, visit: Visit): Promise<Reply> {
  const [path, query = ''] = url.split('?');
  const line = `${verb} ${path}`;
  const route = ROUTES[line] ?? assetRoute(line);
  try {
    return route
      ? visit.store.transact(() => route(visit, verb === 'GET' ? query : body))
      : await gateway(line, body, visit);
  } catch (error) {
    const { code, message } = asRefusal(error);
    return { status: HTTP_STATUS[code] ?? 500, body: route ? message : { code, message } };
  }
}
