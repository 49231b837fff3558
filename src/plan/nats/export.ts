// Manifests for the accounts that a server has.
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims, ImportClaim } from '../../api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  DEFAULT_KEY,
  KEEP_SIGNER,
  MANAGEMENT_POLICY,
  SIGNING_KEY,
  labelledId,
} from '../../api/nats/kinds.ts';
import type { SystemRef } from '../../api/nats/shared-schema.ts';
import { describe, manifest, type KubeObject, type Manifest, type Name } from '../../api/resource.ts';
import { consentTo, refusalOf } from '../consent.ts';
import { adoptionMark, namesFor, type ExportOptions, type Exported } from '../export.ts';
import { isFenced, isLockedOut, shownClaimsOf } from './account.ts';
import { byText } from './compare.ts';
import { plainKeysOf, specFor } from './export-spec.ts';
import { exportFor } from './imports.ts';
import { unlessEmpty } from './spelling.ts';
import { stampOf } from './stamp.ts';

export interface SeenAccounts {
  /** `ref` is absent for the legacy system. */
  system: { uid: string; ref?: SystemRef };
  server: { issuer: string; systemAccount: string; version?: string };
  /** The operator keys among the JWTs' signers that the server trusts. */
  trusted: string[];
  jwts: AccountClaims[];
  /** Those that the cluster has, in any namespace. */
  accounts: Account[];
  signingKeys: KubeObject[];
}

interface Survey extends SeenAccounts, ExportOptions {
  holders: Map<string | undefined, Account>;
  byId: Map<string, AccountClaims>;
}

const titleOf = ({ name, sub }: AccountClaims): string => `Account ${name ? `"${name}" (${sub})` : sub}`;

function importObstacle(rule: ImportClaim, { holders, byId, namespace }: Survey): string | undefined {
  const [holder, exporter] = [holders.get(rule.account), byId.get(rule.account ?? '')];
  const user = { metadata: { namespace } } as KubeObject;
  const use = holder && { user, type: ACCOUNT, shared: holder.metadata, served: false };
  if (use && consentTo(use) === 'Refused') return `it imports "${rule.subject}". ${refusalOf(use).message}`;
  const match = exporter && !rule.token ? exportFor(rule, shownClaimsOf(exporter).exports) : undefined;
  return match?.tokenReq && !match.accountTokenPosition
    ? `it imports the private "${rule.subject}" without a token, and an Account would be given one.`
    : undefined;
}

function obstacleTo(live: AccountClaims, survey: Survey): string | undefined {
  const [holder, stamp] = [survey.holders.get(live.sub), stampOf(live)];
  if (live.sub === survey.server.systemAccount)
    return 'it is the system account, which can only be observed.';
  if (holder) return `${describe(ACCOUNT, holder.metadata)} holds it.`;
  if (isFenced(live) || isLockedOut(live))
    return 'its clients are locked out, and an Account would let them in.';
  if (stamp && stamp.system !== survey.system.uid)
    return 'Authloom pushed it through another NatsCluster, and may be serving it from another Kubernetes cluster.';
  if (stamp && stamp.namespace !== survey.namespace)
    return `Authloom pushed it for namespace ${stamp.namespace}. Export it with -n ${stamp.namespace}.`;
  if (!survey.trusted.includes(live.iss ?? '')) return 'the server does not trust the key that signed it.';
  return live.nats.imports?.map((rule) => importObstacle(rule, survey)).find(Boolean);
}

const namesIn = (objects: KubeObject[], namespace: string): string[] =>
  objects.flatMap(({ metadata }) => (metadata.namespace === namespace ? metadata.name : []));

function exportAccount(
  live: AccountClaims,
  name: string,
  found: { spec: Account['spec']; kept: string[] },
  survey: Survey,
): Required<Exported> {
  const { namespace, server, system } = survey;
  // With no signing key to spare, the account's own signs its Users.
  const [signer = live.sub, ...further] = plainKeysOf(live);
  const wishing = further.map((key) => ({ identity: key, wishes: [`${name}-key-${key.slice(1, 7)}`] }));
  const keys = [...namesFor(wishing, 'key', namesIn(survey.signingKeys, namespace))];

  const annotations = {
    ...adoptionMark(survey),
    ...(live.iss !== server.issuer && { [KEEP_SIGNER]: live.iss ?? '' }),
  };
  const marks = {
    labels: { [ACCOUNT_ID]: live.sub },
    ...(Object.keys(annotations).length > 0 && { annotations }),
  };
  const signingKeyRefs = unlessEmpty(keys.map(([, key]) => ({ name: key })));
  const observed = (key: string): Manifest =>
    manifest(
      SIGNING_KEY,
      { name: key, namespace, labels: { [MANAGEMENT_POLICY]: 'observe' } },
      { spec: { secretName: `${key}-seed` } },
    );
  const seeds = [
    [live.sub, `${name}-ac-root`],
    [signer, `${name}-ac-sign`],
    ...keys.map(([key, secret]) => [key, `${secret}-seed`]),
  ];

  const declared = found.spec.imports?.length ?? 0;
  const kept = [
    ...found.kept,
    ...((live.nats.signing_keys ?? []).some((key) => typeof key !== 'string') ? ['scoped signing keys'] : []),
    ...(declared < (live.nats.imports?.length ?? 0)
      ? ['imports with a token or from an account that has no Account']
      : []),
  ];
  return {
    manifests: [
      ...keys.map(([, key]) => observed(key)),
      manifest(
        ACCOUNT,
        { name, namespace, ...marks },
        { spec: { natsClusterRef: system.ref, ...found.spec, signingKeyRefs } },
      ),
    ],
    omissions:
      kept.length > 0 ? [`Of ${titleOf(live)}, these stay in the JWT as they are: ${kept.join('; ')}.`] : [],
    preparations: seeds.map(
      ([key, secret]) =>
        `kubectl -n ${namespace} create secret generic ${secret} --from-file=${DEFAULT_KEY}=${key}.nk`,
    ),
  };
}

export function planNatsExport(seen: SeenAccounts, options: ExportOptions): Exported {
  const { namespace } = options;
  const jwts = seen.jwts.toSorted((a, b) => byText(a.name, b.name) || byText(a.sub, b.sub));
  const holders = new Map(seen.accounts.map((account) => [labelledId(account), account]));
  holders.delete(undefined);
  const survey = { ...seen, ...options, holders, byId: new Map(jwts.map((live) => [live.sub, live])) };
  const obstacles = new Map(jwts.map((live) => [live, obstacleTo(live, survey)]));
  const free = (): AccountClaims[] => jwts.filter((live) => !obstacles.get(live));
  const wishing = free().map(({ sub, name = '' }) => ({
    identity: sub,
    wishes: [name.replace(`${namespace}/`, '')],
  }));
  const names = namesFor(wishing, 'account', namesIn(seen.accounts, namespace));
  const nameOf = ({ sub }: AccountClaims): Name => ({ name: names.get(sub) ?? '', namespace });

  // An account that is left out is one that its importers cannot name, which changes their specs.
  for (;;) {
    const candidates = free();
    const exporters = new Map([
      ...[...holders].map(([id = '', { metadata }]) => [id, metadata] as [string, Name]),
      ...candidates.map((live) => [live.sub, nameOf(live)] as [string, Name]),
    ]);
    const parts = candidates.flatMap((live) => {
      const found = specFor({ live, name: nameOf(live), exporters, version: seen.server.version });
      if ('spec' in found) return exportAccount(live, nameOf(live).name, found, survey);
      obstacles.set(live, found.obstacle);
      return [];
    });
    if (parts.length < candidates.length) continue;
    return {
      manifests: parts.flatMap(({ manifests }) => manifests),
      omissions: [
        ...[...obstacles].flatMap(([live, why]) => (why ? `${titleOf(live)}: ${why}` : [])),
        ...parts.flatMap(({ omissions }) => omissions),
        'Users and seeds: a server stores neither. Creds that were issued go on working.',
      ],
      preparations: unlessEmpty(parts.flatMap(({ preparations }) => preparations)),
    };
  }
}
