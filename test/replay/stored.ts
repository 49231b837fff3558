import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';

const FOLDER = 'test/replay/histories';
const SUFFIX = '.json.gz';

export const LOCAL_PATH = /(?<![\w.-])\/(tmp|opt|home|root|work|usr|var|private|Users)\/[^\s"'\\]*/;

export interface Stored {
  workflowId: string;
  /** In Temporal's JSON form. */
  history: any;
}

export function store(file: string, histories: Stored[]) {
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, file + SUFFIX), gzipSync(JSON.stringify(histories), { level: 9 }));
}

/** By file name, which begins with the workflow's. */
export const storedHistories = (folder = FOLDER): Record<string, Stored[]> =>
  Object.fromEntries(
    readdirSync(folder).map((file) => [
      file.replace(SUFFIX, ''),
      JSON.parse(gunzipSync(readFileSync(join(folder, file))).toString()),
    ]),
  );
