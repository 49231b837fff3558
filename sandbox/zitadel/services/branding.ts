import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { authenticate } from '../authentication.ts';
import { found, invalidArgument, notFound, unauthenticated } from '../errors.ts';
import { ok, type Route } from '../http/route.ts';
import { newId } from '../model.ts';
import { header, instanceOf, issuerOf, type Visit } from '../origin.ts';
import { may, permit } from '../permissions.ts';
import type { Call, Method } from '../rpc.ts';
import { implementInJson, Setting, type Held, type Json } from '../setting.ts';
import { table } from '../store.ts';
import { policyHandlers, policyMethodsOf } from './policies.ts';

const INITIAL = {
  ...{ primaryColor: '#5469d4', backgroundColor: '#fafafa', warnColor: '#cd3d56', fontColor: '#000000' },
  ...{ primaryColorDark: '#2073c4', backgroundColorDark: '#111827', warnColorDark: '#ff3b5b' },
  ...{ fontColorDark: '#ffffff', themeMode: 'THEME_MODE_AUTO' },
};
const PREVIEW = new Setting('labelPolicyPreview', INITIAL);
const ACTIVE = new Setting('labelPolicy', INITIAL);
const ASSETS = table<{ path: string; base64: string }>('assets');

function accept(request: Json): Json {
  const colours = Object.entries(request).filter(([name]) => name.includes('Color'));
  if (colours.some(([, colour]) => !/^#([\da-f]{3}){1,2}$/i.test(String(colour))))
    throw invalidArgument('POLICY-391dG', 'Color is no valid Hex color value');
  return { themeMode: 'THEME_MODE_AUTO', ...request };
}

const errors = 'INSTANCE-28fHe Org-8nfSr Org-2B0ps Org-0K9dq Org-3M9df';
const preview = policyHandlers({ setting: PREVIEW, errors, accept });
const active = policyHandlers({ setting: ACTIVE, errors });

const previewOf = ({ store, orgId }: Call, errorId: string): Held =>
  found(PREVIEW.own(store, orgId), notFound(errorId, 'Private Label Policy not found'));

export const brandingMethods: Method[] = [
  ...policyMethodsOf('LabelPolicy', {
    ...preview,
    get: active.get,
    getDefault: active.getDefault,
    getDefaultInOrg: active.getDefaultInOrg,
    reset(request, call) {
      ACTIVE.remove(call.store, call.orgId);
      return preview.reset(request, call);
    },
  }),
  ...implementInJson(AdminServiceDefinition, {
    getPreviewLabelPolicy: preview.getDefault,
    activateLabelPolicy(_, call) {
      permit(call, 'iam.policy.write');
      return void ACTIVE.put(call.store, PREVIEW.inForce(call.store));
    },
  }),
  ...implementInJson(ManagementServiceDefinition, {
    getPreviewLabelPolicy: preview.get,
    activateCustomLabelPolicy(_, call) {
      permit(call, 'policy.write');
      return void ACTIVE.put(call.store, previewOf(call, 'ORG-34mSE'));
    },
    removeCustomLabelPolicyLogo(_, call) {
      permit(call, 'policy.write');
      delete previewOf(call, 'ORG-4MVsf').parts.logoUrl;
      return {};
    },
  }),
];

const UPLOAD = /^POST \/assets\/v1\/(instance|org)\/policy\/label\/(logo|icon|font)(\/dark)?$/;
const IMAGE = /^(.PNG|GIF8|\xff\xd8\xff|RIFF)|<svg/;

/** `form` has one character for each byte. */
function upload(visit: Visit, form: string, [, scope, name, dark]: string[]): void {
  const [instance, caller] = [instanceOf(visit), authenticate(visit)];
  const orgId = header(visit, 'x-zitadel-orgid') || (caller.user?.orgId ?? '');
  const call = { ...visit, instance, caller, orgId };
  if (!may(call, scope === 'org' ? 'policy.write' : 'iam.policy.write'))
    throw unauthenticated('AUTH-5mWD2', 'No matching permissions found');
  const file = form.slice(form.indexOf('\r\n\r\n') + 4, form.lastIndexOf('\r\n--'));
  if (name !== 'font' && !IMAGE.test(file)) throw invalidArgument('', 'invalid content-type: text/plain');
  const held = scope === 'org' ? previewOf(call, 'ORG-23BMs') : PREVIEW.writable(call.store);
  const path = `/assets/v1/${held.owner || instance.id}/policy/label/${name}-${newId()}`;
  call.store.rows(ASSETS).push({ path, base64: Buffer.from(file, 'latin1').toString('base64') });
  held.parts[`${name}Url${dark ? 'Dark' : ''}`] = issuerOf(visit) + path;
}

export function assetRoute(line: string): Route | undefined {
  const parts = UPLOAD.exec(line);
  if (parts) return (visit, form) => ok(upload(visit, form, parts) ?? '');
  if (!line.startsWith('GET /assets/v1/')) return undefined;
  return ({ store }) => {
    const asset = store.rows(ASSETS).find(({ path }) => line === `GET ${path}`);
    return ok(Buffer.from(found(asset, notFound('', 'file not found')).base64, 'base64'));
  };
}
