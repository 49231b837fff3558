import { execa, type Options } from 'execa';

/** Runs the built command with these variables alone, so that nothing of the developer's own setup is reached. */
export async function authloom(
  args: string[],
  env: Record<string, string | undefined> = {},
  options: Options = {},
) {
  const result = await execa(process.execPath, ['bin/authloom.js', ...args], {
    env,
    extendEnv: false,
    reject: false,
    ...options,
  });
  const [stdout, stderr] = [String(result.stdout), String(result.stderr)];
  return { code: result.exitCode, stdout, stderr, json: () => JSON.parse(stdout) };
}
