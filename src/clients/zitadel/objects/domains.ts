import {
  DomainValidationType,
  domainValidationTypeFromJSON,
  domainValidationTypeToJSON,
  type Domain,
} from '@zitadel/node/dist/api/generated/zitadel/org.js';
import { Status } from 'nice-grpc';
import { stall, wait } from '../../../api/problem.ts';
import { ORG_DOMAIN, ORGANIZATION_DOMAIN } from '../../../api/provider/objects/organizations.ts';
import { requireNobodyRenamed, waitInZitadel } from '../../../api/zitadel/waits.ts';
import { hasReason } from '../../kube/errors.ts';
import { INSTANCE_HOST } from '../endpoint.ts';
import { hasCode, ZitadelError } from '../errors.ts';
import { domainsOf, usersRenamedBy } from '../in-organization.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Details, type Served } from './calls.ts';
import { admin, management, present, unlessGoneFrom } from './services.ts';

// Zitadel records every attempt, and DNS is slow to change.
const VERIFY_EVERY_MS = 60_000;
const ALREADY_VERIFIED = 'ORG-HGw21';
const TAKEN = 'V3-DKcYh';
const TOKEN_NOT_FOUND = /^(HTTP-|ORG-(F4zhw|GH422|G241f|K563l|G28if)$)/;

interface Place {
  orgId?: string;
  name?: string;
}

async function find(zitadel: Zitadel, at: Place): Promise<Domain | undefined> {
  const all = await unlessGoneFrom(zitadel, at, domainsOf(zitadel, at));
  return all?.find(({ domainName }) => domainName.toLowerCase() === at.name);
}

async function hostsOf(zitadel: Zitadel): Promise<string[]> {
  const { url, headers } = zitadel.endpoint;
  const dialled = (headers?.[INSTANCE_HOST] ?? new URL(url).host).replace(/:\d+$/, '');
  const { instance } = await admin(zitadel)
    .getMyInstance({})
    .catch((error: unknown) =>
      hasReason(error, 'ZitadelPermissionDenied') ? { instance: undefined } : Promise.reject(error),
    );
  return [dialled, ...(instance?.domains.map(({ domain }) => domain) ?? [])];
}

/** Zitadel does not mark it. It is the organization's name, as far as a label can hold that, under a host of the instance. */
async function generatedAmong(
  zitadel: Zitadel,
  all: Domain[],
  { orgId }: Place,
): Promise<Domain | undefined> {
  const { name } = present((await management(zitadel).getMyOrg({}, { orgId })).org);
  const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{M}0-9]/gu, '');
  const hosts = await hostsOf(zitadel);
  return all.find(({ domainName }) => {
    const [label = '', ...host] = domainName.split('.');
    const isCut = Buffer.byteLength(label) > 60 && letters(name).startsWith(letters(label));
    return hosts.includes(host.join('.')) && (isCut || letters(label) === letters(name));
  });
}

/** An organization always has a primary domain, so one stops being that only when another takes its place. */
async function stepDown(zitadel: Zitadel, at: Place): Promise<void> {
  const all = await domainsOf(zitadel, at);
  const primary = all.find(({ isPrimary }) => isPrimary);
  if (primary?.domainName.toLowerCase() !== at.name) return;
  const generated = await generatedAmong(zitadel, all, at);
  if (!generated || generated === primary) {
    const message = `${at.name} is the primary domain of organization ${at.orgId}, and no generated one can take its place. Make another domain the primary one.`;
    throw waitInZitadel('InUse', message);
  }
  await management(zitadel).setPrimaryOrgDomain({ domain: generated.domainName }, at);
}

const unlessTaken = <T>({ name }: Place, call: Promise<T>): Promise<T> =>
  call.catch((error: unknown) => {
    if (!hasCode(error, Status.ALREADY_EXISTS, TAKEN)) throw error;
    const message = `Another organization has the domain ${name}. Remove it there, or delete this resource.`;
    throw waitInZitadel('Conflict', message);
  });

async function add(zitadel: Zitadel, at: Place): Promise<void> {
  await unlessTaken(at, management(zitadel).addOrgDomain({ domain: at.name }, at));
}

async function remove(zitadel: Zitadel, at: Place): Promise<void> {
  await stepDown(zitadel, at);
  const domain = (await find(zitadel, at))?.domainName;
  if (domain) await management(zitadel).removeOrgDomain({ domain }, at);
}

async function requireHarmless(
  zitadel: Zitadel,
  { orgId, name = '' }: Place,
  annotations?: Record<string, string>,
): Promise<void> {
  requireNobodyRenamed({ metadata: { annotations } }, name, await usersRenamedBy(zitadel, name, orgId));
}

/** Nothing for a domain that Zitadel verified when it was added. DNS is the proof that needs no server. */
async function issueToken(zitadel: Zitadel, at: Place, validationType?: string): Promise<Details> {
  const asked = validationType && domainValidationTypeFromJSON(validationType);
  const type = asked || DomainValidationType.DOMAIN_VALIDATION_TYPE_DNS;
  try {
    const { token } = await management(zitadel).generateOrgDomainValidation({ domain: at.name, type }, at);
    return { validation_token: token };
  } catch (error) {
    if (hasCode(error, Status.FAILED_PRECONDITION, ALREADY_VERIFIED)) return {};
    throw error;
  }
}

/** The real address of the file has the token in it, which belongs in the Secret alone. */
const placeOfToken = ({ domainName, validationType }: Domain): string =>
  validationType === DomainValidationType.DOMAIN_VALIDATION_TYPE_HTTP
    ? `https://${domainName}/.well-known/zitadel-challenge/TOKEN.txt`
    : `_zitadel-challenge.${domainName}`;

const placeOf = (at: { organizationId?: string; domain?: string }): Place => ({
  orgId: at.organizationId,
  name: at.domain,
});

const organizationDomain = serve(ORGANIZATION_DOMAIN, {
  async get(zitadel, at) {
    const found = await find(zitadel, placeOf(at));
    if (!found) return undefined;
    const { isPrimary, isVerified, validationType } = found;
    const validationUrl = isVerified ? undefined : placeOfToken(found);
    return {
      values: {
        organizationId: at.organizationId,
        domain: at.domain,
        validationType: validationType ? domainValidationTypeToJSON(validationType) : undefined,
        verify: isVerified,
        isPrimary,
        isVerified,
        validationUrl,
      },
      trouble:
        validationUrl &&
        `It is not verified. Publish attribute.validation_token of its connection Secret at ${validationUrl}, then set verify to true.`,
    };
  },
  check: (zitadel, wanted, _found, annotations) => requireHarmless(zitadel, placeOf(wanted), annotations),
  async create(zitadel, wanted) {
    await add(zitadel, placeOf(wanted));
    return { details: await issueToken(zitadel, placeOf(wanted), wanted.validationType) };
  },
  async update(zitadel, wanted, { found }) {
    if (!wanted.verify) return;
    const at = placeOf(wanted);
    await unlessTaken(at, management(zitadel).validateOrgDomain({ domain: at.name }, at)).catch(
      (error: unknown) => {
        if (!(error instanceof ZitadelError && TOKEN_NOT_FOUND.test(error.id ?? ''))) throw error;
        const message = `Zitadel does not find the token of the domain ${at.name} (${error.id}). Publish attribute.validation_token of its connection Secret at ${found.values.validationUrl}.`;
        throw wait('DomainNotVerified', message, VERIFY_EVERY_MS);
      },
    );
  },
  delete: (zitadel, at) => remove(zitadel, placeOf(at)),
  // A new token would undo one that is published already.
  issues: ({ verify }) => (verify ? [] : ['validation_token']),
  reissue: (zitadel, at) => issueToken(zitadel, placeOf(at), at.validationType),
});

const NEEDS_PROOF =
  "The organization's domain policy asks for a proof of ownership. Give it in Zitadel, or use the Domain of the group organization.";

const orgDomain = serve(ORG_DOMAIN, {
  async get(zitadel, at) {
    const found = await find(zitadel, at);
    if (!found) return undefined;
    const { isPrimary, isVerified, validationType } = found;
    return {
      values: { orgId: at.orgId, name: at.name, isPrimary, isVerified, validationType },
      trouble: isVerified ? undefined : `It is not verified. ${NEEDS_PROOF}`,
    };
  },
  async check(zitadel, wanted, found, annotations) {
    if (!found) return requireHarmless(zitadel, wanted, annotations);
    if (!found.values.isVerified)
      throw stall(
        'DomainNotVerified',
        `${wanted.name} cannot be the primary domain yet. ${NEEDS_PROOF}`,
        VERIFY_EVERY_MS,
      );
  },
  create: add,
  async update(zitadel, wanted) {
    if (!wanted.isPrimary) return stepDown(zitadel, wanted);
    const domain = present(await find(zitadel, wanted)).domainName;
    await management(zitadel).setPrimaryOrgDomain({ domain }, wanted);
  },
  delete: remove,
  list: {
    in: 'orgId',
    async all(zitadel, { orgId }) {
      const all = await domainsOf(zitadel, { orgId });
      const generated = await generatedAmong(zitadel, all, { orgId });
      return all
        .filter((one) => one !== generated)
        .map(({ domainName }) => ({ orgId, name: domainName.toLowerCase() }));
    },
  },
});

export const calls: Served[] = [organizationDomain, orgDomain];
