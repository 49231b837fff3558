import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { alreadyExists, failedPrecondition, invalidArgument, notFound, requireLengths } from '../errors.ts';
import { newRow, sameText, TRUSTED_DOMAINS } from '../model.ts';
import { detailsOf, paginate } from '../paging.ts';
import { may, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';

const VERSION = 'v4.13.0';
const RUNNING = 2;

function permitOnInstance(call: Call, access: 'read' | 'write'): void {
  if (!may(call, `system.instance.${access}`)) permit(call, `iam.${access}`);
}

function describe({ instance }: Call): { id: string; name: string; version: string } {
  return { id: instance.id, name: instance.name, version: VERSION };
}

const domainsOf = ({ instance }: Call): { domain: string; primary: boolean; generated: boolean }[] =>
  instance.domains.map((domain, index) => ({ domain, primary: index === 1, generated: index === 0 }));

function validDomain(text: string, errorId: string): string {
  requireLengths({ TrustedDomain: text }, { max: 253 });
  const domain = text.trim();
  if (!/^[A-Za-z0-9.-]+$/.test(domain))
    throw invalidArgument(errorId, 'Errors.Instance.Domain.InvalidCharacter');
  return domain;
}

export const instanceMethods: Method[] = [
  ...implement(AdminServiceDefinition, {
    getMyInstance(_, call) {
      permit(call, 'iam.read');
      const details = detailsOf(call.instance.id, call.instance);
      return { instance: { ...describe(call), state: RUNNING, details, domains: domainsOf(call) } };
    },
  }),

  ...implement(InstanceServiceDefinition, {
    getInstance(_, call) {
      permitOnInstance(call, 'read');
      if (!call.instance.id) throw notFound('QUERY-n0wng', 'Errors.Instance.NotFound');
      // Unlike GetMyInstance, this leaves the state unset.
      const creationDate = new Date(call.instance.createdAt);
      return { instance: { ...describe(call), creationDate, customDomains: domainsOf(call) } };
    },

    addCustomDomain({ customDomain }, call) {
      permit(call, 'system.domain.write');
      const domain = validDomain(customDomain, 'INST-S3v3w');
      if (call.instance.domains.includes(domain))
        throw alreadyExists('INST-i2nl', 'Errors.Instance.Domain.AlreadyExists');
      call.instance.domains.push(domain);
      return { creationDate: new Date() };
    },

    removeCustomDomain({ customDomain }, call) {
      permit(call, 'system.domain.write');
      const index = call.instance.domains.indexOf(customDomain);
      if (index < 0) throw notFound('INSTANCE-8ls9f', 'Errors.Instance.Domain.NotFound');
      if (index === 0)
        throw failedPrecondition('INSTANCE-9hn3n', 'Errors.Instance.Domain.GeneratedNotRemovable');
      call.instance.domains.splice(index, 1);
      return { deletionDate: new Date() };
    },

    listCustomDomains(request, call) {
      permitOnInstance(call, 'read');
      const { result, pagination } = paginate(domainsOf(call), request.pagination, 0);
      return { domains: result.map((one) => ({ ...one, instanceId: call.instance.id })), pagination };
    },

    addTrustedDomain({ trustedDomain }, call) {
      permitOnInstance(call, 'write');
      const domain = validDomain(trustedDomain, 'COMMA-S3v3w');
      const rows = call.store.rows(TRUSTED_DOMAINS);
      const twin = rows.find((row) => row.instanceId === call.instance.id && sameText(row.domain, domain));
      if (twin?.domain === domain)
        throw failedPrecondition('COMMA-hg42a', 'Errors.Instance.Domain.AlreadyExists');
      if (twin) throw alreadyExists('V3-DKcYh', 'Errors.Instance.Domain.AlreadyExists');
      rows.push({ ...newRow(), instanceId: call.instance.id, domain });
      return { creationDate: new Date() };
    },

    removeTrustedDomain({ trustedDomain }, call) {
      permitOnInstance(call, 'write');
      const domain = validDomain(trustedDomain, 'COMMA-lfs3Te');
      if (
        !call.store.remove(
          TRUSTED_DOMAINS,
          (row) => row.instanceId === call.instance.id && row.domain === domain,
        )
      ) {
        throw notFound('COMMA-de3z9', 'Errors.Instance.Domain.NotFound');
      }
      return { deletionDate: new Date() };
    },

    listTrustedDomains(request, call) {
      permitOnInstance(call, 'read');
      const rows = call.store.lagging(TRUSTED_DOMAINS).filter((row) => row.instanceId === call.instance.id);
      const { result, pagination } = paginate(rows, request.pagination, 0);
      const trustedDomain = result.map(({ domain, createdAt }) => ({
        instanceId: call.instance.id,
        domain,
        creationDate: new Date(createdAt),
      }));
      return { trustedDomain, pagination };
    },
  }),
];
