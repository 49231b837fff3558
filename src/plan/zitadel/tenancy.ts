import { wait, type Problem } from '../../api/problem.ts';
import type { Ids, Managed } from '../../api/zitadel/schema.ts';
import type { Settings } from '../../api/zitadel/settings.ts';

export const isTrusted = ({ trustedNamespaces }: Settings, { metadata }: Managed): boolean =>
  trustedNamespaces.includes(metadata.namespace ?? '');

export const notTrusted = ({ metadata: { namespace } }: Managed, what: string): Problem =>
  wait(
    'NotTrusted',
    `Namespace ${namespace} did not make ${what}, so it may not take it over or get its credentials. Name another, or add ${namespace} to --trusted-namespaces.`,
  );

/** Whether one of a namespace's resources made, or inherited, the user or app with this ID. */
export const isMadeByAny = (makers: Managed[], idField: keyof Ids, id?: string): boolean =>
  makers.some(({ status }) => status?.origin && status.origin !== 'Adopted' && status[idField] === id);
