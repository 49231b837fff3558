import { Option, type Command } from 'commander';
import { z } from 'zod';
import { UsageError, flagOf, parseSettings, variableOf } from '../../worker/settings.ts';
import type { Module } from '../api/module.ts';
import { MODULES } from '../api/modules.ts';
import { listSetting } from '../api/schema.ts';

const names = MODULES.map(({ name }) => name);

export const moduleSettings = z.object({
  modules: listSetting
    .prefault('authstack,provider')
    .describe(`modules to serve: ${names.join(', ')}, or all`),
});

export function chosenModules(flags: Record<string, unknown>): Module[] {
  const { modules } = parseSettings(moduleSettings, flags);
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

export function addSettings(command: Command, schema: z.ZodObject, heading = 'Options:'): Command {
  for (const { flag, description, isSwitch, default: fallback } of describeSettings(schema)) {
    const help = fallback ? `${description} (default: ${fallback})` : description;
    command.addOption(
      new Option(`${flag} ${isSwitch ? '[true|false]' : '<value>'}`, help).helpGroup(heading),
    );
  }
  return command;
}
