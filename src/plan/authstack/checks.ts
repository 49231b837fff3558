import { stall } from '../../api/problem.ts';
import { ADMIN_PASSWORD_SECRET, inputSecretNames, overridesAll, type Stack } from './stack.ts';
import { textAt } from './values.ts';

const LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const NAMESPACE = new RegExp(`^${LABEL}$`);
const OBJECT_NAME = new RegExp(`^(?=.{1,240}$)${LABEL}(\\.${LABEL})*$`);
const HOST = new RegExp(OBJECT_NAME.source, 'i');
const LABEL_WORD = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const LABEL_KEY = new RegExp(`^(${LABEL}(\\.${LABEL})*/)?${LABEL_WORD}$`);
const LABEL_VALUE = new RegExp(`^(${LABEL_WORD})?$`);
const VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
export const ORIGIN = /^https?:\/\/([\w.-]+|\[[0-9a-fA-F:]+])(:\d{1,5})?\/?$/;
const POLICIES = ['*', 'Observe', 'Create', 'Update', 'Delete', 'LateInitialize'];

function refuse(field: string, cause: string): never {
  throw stall('InvalidSpec', `spec.${field} ${cause}.`);
}

/** The chart puts names into YAML and shell text without quoting them. */
function checkFormats({ spec }: Stack): void {
  const [name, space] = ['a name of lower-case letters, digits, dashes and dots', 'the name of a namespace'];
  const formats: [field: string, pattern: RegExp, what: string][] = [
    ['domain', HOST, 'a host name without scheme, port or path'],
    ['namespace', NAMESPACE, space],
    ['firstInstance.iamAdmin.username', OBJECT_NAME, `${name}, which its Secrets need`],
    ['firstInstance.masterkey.secretRef.name', OBJECT_NAME, name],
    ['database.external.dsnSecretRef.name', OBJECT_NAME, name],
    ['database.psqlClusterRef.name', OBJECT_NAME, name],
    ['database.psqlClusterRef.namespace', NAMESPACE, space],
    ['smtp.smtpSecretName', OBJECT_NAME, name],
    ['version', VERSION, 'one exact chart version, such as 9.34.1'],
    ['providerConfig.url', ORIGIN, 'http://HOST[:PORT] or https://HOST[:PORT]'],
  ];
  for (const [field, pattern, what] of formats) {
    const value = textAt(spec, field);
    if (value && !pattern.test(value)) refuse(field, `is not ${what}. Correct it`);
  }
  for (const [key, value] of Object.entries(spec.labels ?? {})) {
    if (!LABEL_KEY.test(key) || !LABEL_VALUE.test(value))
      refuse(`labels[${JSON.stringify(key)}]`, 'is not a valid label. Correct it');
  }
}

function checkBootstrap({ spec, bootstraps, admin, loginSecret }: Stack): void {
  const misnamed = bootstraps && [admin, loginSecret].find((name) => !OBJECT_NAME.test(name));
  if (misnamed)
    refuse(
      overridesAll(spec) ? 'overrideAllValues' : 'chartValues',
      `has the chart store credentials in ${JSON.stringify(misnamed)}, which is no name for a Secret. Use lower-case letters, digits, dashes and dots`,
    );
  const { firstInstance: first } = spec;
  if (!first && !overridesAll(spec))
    refuse(
      'firstInstance.masterkey',
      'is missing. Set secretRef.name or inline, also with the bootstrap off',
    );
  for (const user of ['iamAdmin', 'loginClient'] as const) {
    const expiry = first?.[user]?.patExpiration;
    if (expiry && (!TIMESTAMP.test(expiry) || Number.isNaN(Date.parse(expiry))))
      refuse(`firstInstance.${user}.patExpiration`, 'is not a time such as 2029-01-01T00:00:00Z. Correct it');
  }
}

function checkSmtpSecret(stack: Stack): void {
  const { masterkeySecret, admin, patSecret, loginSecret, spec } = stack;
  const inputs = [masterkeySecret, ADMIN_PASSWORD_SECRET, ...Object.values(inputSecretNames(stack))];
  const database = [`${stack.name}-pg-app`, spec.database.external?.dsnSecretRef.name];
  const taken = [...inputs, ...database, admin, patSecret, loginSecret];
  if (spec.smtp?.enabled && taken.includes(spec.smtp.smtpSecretName || 'zitadel-smtp'))
    refuse('smtp.smtpSecretName', 'names a Secret that this stack needs for something else. Choose another');
}

/** Refuses, before anything is made, what admission does not. */
export function checkStack(stack: Stack): void {
  const { spec } = stack;
  checkFormats(stack);
  checkBootstrap(stack);
  checkSmtpSecret(stack);
  if (spec.managementPolicies.some((policy) => !POLICIES.includes(policy)))
    refuse('managementPolicies', `has an unknown policy. Choose from ${POLICIES.join(', ')}`);
  if (spec.gateway?.enabled && !spec.gateway.parentRef?.name)
    refuse('gateway.parentRef.name', 'is missing, so the routes would attach to nothing. Name the Gateway');
  if (spec.providerConfig?.create && !spec.instanceDiscovery?.providerConfigRef)
    refuse(
      'providerConfig.create',
      'needs spec.instanceDiscovery.providerConfigRef for the name and kind. Set it',
    );
  if (stack.push && stack.push.path === stack.inputPath)
    refuse(
      'externalSecrets.pushCredentials.path',
      "is the same as secretPath, so the PAT's readers would get the masterkey. Choose another",
    );
}
