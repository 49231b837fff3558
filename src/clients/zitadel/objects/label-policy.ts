// A label policy is written to a preview, and people see it once that has been activated.
import { stall, type Problem } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import { ASSETS, type Asset } from '../../../api/provider/objects/branding.ts';
import { rest } from '../rest.ts';
import { shows } from '../trailing.ts';
import type { Zitadel } from '../zitadel.ts';
import { inEither, inInstance, inOrganization } from './by-name.ts';
import type { Calls } from './calls.ts';
import { getPolicy } from './policy.ts';
import { present, unlessGoneFrom } from './services.ts';
import type { Setting } from './setting.ts';

const LARGEST_BYTES = 512 * 1024;
const NAMES = Object.keys(ASSETS) as Asset[];

const needsFile = (asset: Asset): Problem =>
  stall(
    'InvalidSpec',
    `forProvider.${asset}Path names a file of the worker's, and none is ever read. Put the file in a ConfigMap or a Secret, and name it in forProvider.${asset}From.`,
  );

/** The assets that the spec gives only as a path. */
const byPath = (wanted: Values): Asset[] => NAMES.filter((asset) => wanted[`${asset}Path`] && !wanted[asset]);

function requireFiles(wanted: Values, found: Values = {}): void {
  // One that Crossplane has uploaded stays, and keeps nothing else from changing.
  const missing = byPath(wanted).find((asset) => !found[ASSETS[asset].url]);
  if (missing) throw needsFile(missing);
  const large = NAMES.find(
    (asset) => Buffer.byteLength(String(wanted[asset] ?? ''), 'base64') > LARGEST_BYTES,
  );
  if (large)
    throw stall('InvalidSpec', `The file in forProvider.${large}From is over 512 KiB. Use a smaller one.`);
}

const previewOf = async (zitadel: Zitadel, orgId?: string): Promise<Values> =>
  present((await inEither(zitadel, 'getPreviewLabelPolicy', {}, orgId)).policy) as Values;

/** Uploads those of `assets` that the spec has a file for, and activates the preview if it says so. */
async function publish(zitadel: Zitadel, wanted: Setting, assets: Asset[]): Promise<void> {
  const { orgId, setActive } = wanted;
  const uploads = assets.filter((asset) => wanted[asset]);
  const before = uploads.length > 0 ? await previewOf(zitadel, orgId) : {};
  for (const asset of uploads) {
    const path = `/assets/v1/${orgId ? 'org' : 'instance'}/policy/label/${asset.replace('Dark', '/dark')}`;
    await rest(zitadel, 'POST', path, { file: Buffer.from(String(wanted[asset]), 'base64'), orgId });
  }
  if (setActive && orgId) await inOrganization(zitadel, 'activateCustomLabelPolicy', {}, orgId);
  else if (setActive) await inInstance(zitadel, 'activateLabelPolicy');
  if (uploads.length === 0) return;
  // A file that does not show yet would be uploaded again. Each upload has an address of its own.
  await shows(async () => {
    const preview = await previewOf(zitadel, orgId);
    const seen = setActive ? await getPolicy(zitadel, 'LabelPolicy', orgId) : preview;
    const urls = uploads.map((asset) => ASSETS[asset].url);
    return urls.every((url) => seen[url] && seen[url] === preview[url] && seen[url] !== before[url]);
  });
}

/** `plain` are the calls that every policy has. */
export const labelCalls = (plain: Calls<Setting>, valuesOf: (json: Values) => Values): Calls<Setting> => ({
  ...plain,

  async get(zitadel, at) {
    const { orgId, setActive } = at;
    const preview = await unlessGoneFrom(zitadel, at, previewOf(zitadel, orgId));
    if (!preview || (orgId && preview.isDefault)) return undefined;
    const values = valuesOf(setActive ? await getPolicy(zitadel, 'LabelPolicy', orgId) : preview);
    // What was uploaded last is in the preview. If people see another file, ours is missing.
    const isShown = (url: string): boolean => Boolean(values[url]) && values[url] === preview[url];
    const missing = NAMES.filter((asset) => !isShown(ASSETS[asset].url)).map((asset) => [asset, '']);
    return { values: { ...values, ...Object.fromEntries(missing), orgId, setActive: setActive ?? false } };
  },

  async check(zitadel, wanted, found) {
    requireFiles(wanted, found?.values);
    await plain.check?.(zitadel, wanted, found);
  },

  async create(zitadel, wanted) {
    await plain.create(zitadel, wanted);
    // If an upload is refused, the policy must be seen to have been made.
    await shows(async () => !(await previewOf(zitadel, wanted.orgId)).isDefault);
    await publish(zitadel, wanted, NAMES);
  },

  async update(zitadel, wanted, change) {
    const touched = NAMES.filter((asset) =>
      [asset, `${asset}Path`, `${asset}Hash`].some((name) => change.changed.includes(name)),
    );
    const unreadable = byPath(wanted).find((asset) => touched.includes(asset));
    if (unreadable) throw needsFile(unreadable);
    // Always, since the preview may hold someone's draft, which would be activated too.
    await plain.update?.(zitadel, wanted, change);
    await publish(zitadel, wanted, touched);
  },
});
