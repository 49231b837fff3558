import type { Flags } from './cluster/session.ts';
import { formatComplaint, readManifests } from './input/read.ts';
import { counted, oneLine, paint, print } from './output.ts';

export async function validate({ filename = [], output }: Flags): Promise<number> {
  const { entries, complaints: errors } = await readManifests(filename);
  const others = entries.filter(({ definition }) => !definition).map(({ manifest }) => manifest.kind);
  const checked = entries.length - others.length;

  print(output, { valid: errors.length === 0, checked, skipped: others.length, errors }, () => {
    const verdict =
      errors.length > 0 ? paint('red', counted(errors.length, 'error')) : paint('green', 'valid');
    const kinds = oneLine([...new Set(others)].sort().join(', '));
    return [
      ...errors.map((error) => oneLine(formatComplaint(error))),
      `Checked ${counted(checked, 'object')}: ${verdict}.` +
        (kinds && ` Skipped ${others.length} of other kinds (${kinds}).`),
    ];
  });
  return errors.length > 0 ? 1 : 0;
}
