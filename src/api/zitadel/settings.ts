import { z } from 'zod';
import { listSetting, switchSetting } from '../schema.ts';

const PORT = 'expected a port from 1 to 65535';

export const zitadelSettings = z
  .object({
    zitadelDomain: z
      .string()
      .regex(/^([\w.-]*|\[[\da-f:]+\])$/i, 'expected a host name, with no scheme, port or path')
      .optional()
      .describe('host at which to reach Zitadel'),
    zitadelPort: z
      .string()
      .regex(/^[1-9]\d*$/, PORT)
      .refine((port) => !(Number(port) > 65_535), PORT)
      .default('8080')
      .describe('its port'),
    zitadelInsecure: switchSetting
      .optional()
      .describe(
        "true for plaintext, false for TLS (default: plaintext only to loopback or a Service's name)",
      ),
    zitadelCaFile: z
      .string()
      .optional()
      .describe("PEM file of the authorities to trust (default: the system's)"),
    externalDomain: z
      .string()
      .regex(/^([\w.-]+(:\d+)?)?$/, 'expected HOST or HOST:PORT, with no scheme or path')
      .optional()
      .describe("the instance's own domain, where that is not the host dialled"),
    jwtSecretName: z
      .string()
      .min(1)
      .default('zitadel-admin-sa')
      .describe("Secret with the service account's key"),
    jwtSecretNamespace: z.string().min(1).default('zitadel').describe('its namespace'),
    jwtSecretKey: z.string().optional().describe("its key (default: the Secret's name and .json)"),
    authStack: z
      .string()
      .regex(/^([a-z0-9-]+\/[a-z0-9.-]+)?$/, 'expected NAMESPACE/NAME')
      .optional()
      .describe('NAMESPACE/NAME of the AuthStack to use, in place of the address and the key Secret'),
    mode: z
      .enum(['iam-owner', 'project-owner'])
      .default('iam-owner')
      .describe('serve the whole instance, or one project'),
    project: z.string().optional().describe("the project's name, in project-owner mode"),
    trustedNamespaces: listSetting
      .prefault('')
      .describe(
        'namespaces that may use users and apps that they did not make, and projects that have no Project resource',
      ),
  })
  .refine(({ mode, project }) => mode !== 'project-owner' || project, {
    path: ['project'],
    message: 'required with --mode project-owner',
  })
  .refine(({ zitadelCaFile, zitadelInsecure }) => !zitadelCaFile || !zitadelInsecure, {
    path: ['zitadelCaFile'],
    message: 'is for TLS, so leave out --zitadel-insecure',
  });

export type Settings = z.output<typeof zitadelSettings>;
