import { stall } from '../../api/problem.ts';
import { inputSecretNames } from './data.ts';
import { ADMIN_PASSWORD_SECRET, LOGIN_SECRET, type Stack } from './stack.ts';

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

function mustMatch(field: string, value: string | undefined, pattern: RegExp, what: string): void {
  if (value && !pattern.test(value)) refuse(field, `is not ${what}. Correct it`);
}

/** The chart puts these into YAML and shell text without quoting them. */
function checkNames({ spec }: Stack): void {
  const [name, space] = ['a name of lower-case letters, digits, dashes and dots', 'the name of a namespace'];
  const { firstInstance: first, database } = spec;
  const admin = first?.iamAdmin?.username;
  mustMatch('domain', spec.domain, HOST, 'a host name without scheme, port or path');
  mustMatch('namespace', spec.namespace, NAMESPACE, space);
  mustMatch('firstInstance.iamAdmin.username', admin, OBJECT_NAME, `${name}, which its Secrets need`);
  mustMatch('firstInstance.masterkey.secretRef.name', first?.masterkey.secretRef?.name, OBJECT_NAME, name);
  mustMatch('database.external.dsnSecretRef.name', database.external?.dsnSecretRef.name, OBJECT_NAME, name);
  mustMatch('database.psqlClusterRef.name', database.psqlClusterRef?.name, OBJECT_NAME, name);
  mustMatch('database.psqlClusterRef.namespace', database.psqlClusterRef?.namespace, NAMESPACE, space);
  mustMatch('smtp.smtpSecretName', spec.smtp?.smtpSecretName, OBJECT_NAME, name);
  for (const [key, value] of Object.entries(spec.labels ?? {})) {
    if (!LABEL_KEY.test(key) || !LABEL_VALUE.test(value))
      refuse(`labels[${JSON.stringify(key)}]`, 'is not a valid label. Correct it');
  }
}

function checkBootstrap({ spec }: Stack): void {
  const { firstInstance: first } = spec;
  if (!first && Object.keys(spec.overrideAllValues ?? {}).length === 0)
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
  const { masterkeySecret, admin, patSecret, spec } = stack;
  const taken = [
    masterkeySecret,
    admin,
    patSecret,
    LOGIN_SECRET,
    ADMIN_PASSWORD_SECRET,
    `${stack.name}-pg-app`,
  ];
  const others = [...Object.values(inputSecretNames(stack)), spec.database.external?.dsnSecretRef.name];
  if (spec.smtp?.enabled && [...taken, ...others].includes(spec.smtp.smtpSecretName || 'zitadel-smtp'))
    refuse('smtp.smtpSecretName', 'names a Secret that this stack needs for something else. Choose another');
}

/** Refuses, before anything is made, what admission does not. */
export function checkStack(stack: Stack): void {
  const { spec } = stack;
  checkNames(stack);
  checkBootstrap(stack);
  checkSmtpSecret(stack);
  mustMatch('version', spec.version, VERSION, 'one exact chart version, such as 9.34.1');
  mustMatch(
    'providerConfig.url',
    spec.providerConfig?.url,
    ORIGIN,
    'http://HOST[:PORT] or https://HOST[:PORT]',
  );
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
