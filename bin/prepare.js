// npm runs this before it packs the project, also when it installs from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const {
  npm_config_global: global,
  npm_config_install_links: copies,
  _PACOTE_NO_PREPARE_: gitUrl,
} = process.env;

// Otherwise npm links the command to a clone that it then deletes.
if (gitUrl && global === 'true' && copies !== 'true') {
  console.error('To install globally from a git URL, add --install-links.');
  process.exit(1);
}

// npm hands --global down, and then installs nothing into its clone.
const here = ['--global=false', '--location=project', '--prefix', process.cwd()];
const npm = (...args) => execFileSync('npm', [...args, ...here], { stdio: 'inherit' });

if (!existsSync('node_modules/typescript'))
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
npm('run', '--silent', 'build');
