import { Command as Commander, Option } from 'commander';
import type { z } from 'zod';
import { MODULES } from '../src/api/modules.ts';
import { clusterSettings, describeSettings, temporalSettings } from './options.ts';

/** A command, with the options and the parts of help that several have. */
export class Command extends Commander {
  override createCommand(name?: string): Command {
    return new Command(name);
  }

  settings(schema: z.ZodObject, heading = 'Options:'): this {
    for (const { flag, description, isSwitch, default: fallback } of describeSettings(schema)) {
      const help = fallback ? `${description} (default: ${fallback})` : description;
      this.addOption(new Option(`${flag} ${isSwitch ? '[true|false]' : '<value>'}`, help).helpGroup(heading));
    }
    return this;
  }

  moduleSettings(remark = ''): this {
    for (const { name, settings } of MODULES) this.settings(settings, `Module ${name}${remark}:`);
    return this;
  }

  onCluster(): this {
    return this.settings(clusterSettings, 'Connection:');
  }

  onTemporal(): this {
    return this.onCluster().settings(temporalSettings, 'Connection:');
  }

  inNamespace(whose = "the objects'"): this {
    return this.option('-n, --namespace <name>', `${whose} namespace (default: that of the context)`);
  }

  printsData(): this {
    const output = new Option('-o, --output <format>', 'print data in place of text');
    return this.addOption(output.choices(['json', 'yaml']));
  }

  note(...lines: string[]): this {
    return this.addHelpText('after', ['', ...lines].join('\n'));
  }

  examples(...lines: string[]): this {
    return this.note('Examples:', ...lines.map((line) => `  ${line}`));
  }
}
