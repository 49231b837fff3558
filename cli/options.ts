import { z } from 'zod';
import { UsageError, flagOf, parseSettings, variableOf, workerSettings } from '../worker/settings.ts';
import type { Module } from '../src/api/module.ts';
import { MODULES } from '../src/api/modules.ts';
import { durationSetting, listSetting } from '../src/api/schema.ts';

const names = MODULES.map(({ name }) => name);

export const moduleSettingsWith = (
  fallback: string,
): z.ZodObject<{ modules: z.ZodPrefault<typeof listSetting> }> =>
  z.object({
    modules: listSetting.prefault(fallback).describe(`modules to serve: ${names.join(', ')}, or all`),
  });
export const DEFAULT_MODULES = 'authstack,provider';
export const moduleSettings = moduleSettingsWith(DEFAULT_MODULES);

export const clusterSettings = workerSettings.pick({ kubeconfig: true, context: true });
export const temporalSettings = workerSettings.pick({ clusterName: true }).extend({
  temporalUiUrl: z.url().optional().describe("address of Temporal's UI, for links"),
});
export const historySettings = z.object({
  last: z
    .string()
    .regex(/^[1-9]\d{0,2}$/, 'expected a number from 1 to 999')
    .transform(Number)
    .prefault('5')
    .describe('how many runs to show'),
});
export const waitSettings = z.object({
  timeout: durationSetting.prefault('10m').describe('how long to wait'),
});
export const doctorSettings = z.object({
  serviceAccount: z
    .string()
    .regex(/^[\w-]+\/[\w.-]+$/, 'expected NAMESPACE/NAME')
    .optional()
    .describe("NAMESPACE/NAME whose rights to check (default: the chart's, else your own)"),
});

export function chosenModules(flags: Record<string, unknown>, fallback = DEFAULT_MODULES): Module[] {
  const { modules } = parseSettings(moduleSettingsWith(fallback), flags);
  const unknown = modules.find((name) => name !== 'all' && !names.includes(name));
  if (unknown !== undefined || modules.length === 0) {
    throw new UsageError(
      `--modules: "${unknown ?? ''}" is no module. Choose from ${names.join(', ')}, or all.`,
    );
  }
  return MODULES.filter(({ name }) => modules.includes('all') || modules.includes(name));
}

export interface SettingHelp {
  flag: string;
  variables: string[];
  description: string;
  default?: string;
  isSwitch: boolean;
}

export function describeSettings(schema: z.ZodObject): SettingHelp[] {
  const { properties = {} } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return Object.entries(properties).map(([key, found]) => {
    const setting = typeof found === 'object' ? found : {};
    const choices = setting.enum ? ` (${setting.enum.join(', ')})` : '';
    return {
      flag: flagOf(key),
      variables: [variableOf(key), ...(typeof setting.env === 'string' ? [setting.env] : [])],
      description: `${setting.description ?? ''}${choices}`,
      default: setting.default === undefined ? undefined : String(setting.default),
      isSwitch: setting.switch === true,
    };
  });
}
