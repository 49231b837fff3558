import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { createTransport } from 'nodemailer';
import { EXTERNAL_SECRET, PASSWORD, PUSH_SECRET } from '../../sandbox/external-secrets/kinds.ts';
import { startParts, stopSandbox } from '../../sandbox/lifecycle.ts';
import { mailpit } from '../../sandbox/mail/parts.ts';
import { SMTP_SENDER } from '../../sandbox/mail/sender.ts';
import { projectFile } from '../../sandbox/project.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { readRecord, recordFile } from '../../sandbox/supervisor/record.ts';
import { CLUSTER_ROLE, SECRET } from '../../src/api/builtin.ts';
import { conditionOf, manifest } from '../../src/api/resource.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { Cluster, unique } from '../support/cluster.ts';
import { cluster, sandbox, SENDER, STORE_NAME, until } from '../support/sandbox.ts';

async function sendMail({ env }: Sandbox, to: string, pass?: string) {
  const [host, port] = env.MAILPIT_SMTP.split(':');
  const auth = pass ? { user: SENDER.username, pass } : undefined;
  await createTransport({ host, port: Number(port), auth }).sendMail({
    from: `me@${SENDER.domain}`,
    to,
    text: 'Hello',
  });
}

describe('starting and stopping', () => {
  let root: string;
  let dir: string;
  const parts = [mailpit];
  // Every process of a sandbox has its folder on its command line.
  const processesIn = (folder: string) =>
    execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => line.includes(folder));
  const built = (file: string) => JSON.stringify(pathToFileURL(projectFile(`dist/${file}`)));
  const node = (script: string, ...args: string[]) =>
    spawn(process.execPath, ['--input-type=module', '-e', script, ...args], { cwd: projectFile('.') });
  const owner = (options: string) =>
    node(
      `import { startParts } from ${built('sandbox/lifecycle.js')};
      import { mailpit } from ${built('sandbox/mail/parts.js')};
      await startParts({ dir: process.argv[1], parts: [mailpit], ${options} });
      console.log('ready');
      process.stdin.resume();`,
      dir,
    );

  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), 'authloom-lifecycle-'));
    dir = join(root, "it's $here");
  });
  afterEach(async () => {
    await stopSandbox(dir);
    rmSync(root, { recursive: true, force: true });
  });

  test('two sandboxes run side by side, and stopping one leaves the other', async () => {
    const other = join(root, 'other');
    const [first, second] = (await Promise.all([dir, other].map((dir) => startParts({ dir, parts })))).map(
      (dir) => new Sandbox(dir),
    );
    await sendMail(first, 'first@example.com', first.mail.logins().ops);
    expect(await first.mail.messages()).toHaveLength(1);
    expect(await second.mail.messages()).toHaveLength(0);

    await second.stop();
    expect(processesIn(other)).toEqual([]);
    expect(await first.mail.messages()).toHaveLength(1);
    await expect(startParts({ dir, parts })).rejects.toThrow('already running');
    const sourced = await first.run(
      'sh',
      ['-c', '. "$0/env"; echo "$MAILPIT_URL"; command -v mailpit', dir],
      { env: { MAILPIT_URL: '', PATH: process.env.PATH! } },
    );
    expect(sourced).toBe(`${first.env.MAILPIT_URL}\n${dir}/bin/mailpit`);
  });

  test('a failed start names the process, shows its log and leaves nothing running', async () => {
    const broken = {
      name: 'broken',
      after: ['mailpit'],
      start: async (context) =>
        context.run({
          name: 'broken',
          label: '',
          command: '/bin/sh',
          args: ['-c', 'echo no licence; exit 1'],
          ready: { port: await context.port('broken') },
        }),
    };
    await expect(startParts({ dir, parts: [...parts, broken] })).rejects.toThrow(
      /broken did not start.*no licence/s,
    );
    expect(processesIn(dir)).toEqual([]);
  });

  test('Ctrl-C during "up" leaves nothing running', async () => {
    const up = node(
      `import { program } from 'commander';
      import { addSandboxCommands } from ${built('cli/sandbox.js')};
      addSandboxCommands(program);
      await program.parseAsync(['sandbox', 'up', '--dir', process.argv[1]], { from: 'user' });`,
      dir,
    );
    await until('a server to run', () => readRecord(dir)?.processes.length);
    up.kill('SIGINT');
    expect((await once(up, 'exit'))[0]).toBe(130);
    expect(processesIn(dir)).toEqual([]);
  });

  test('a sandbox ends with its owner, even one that is killed', async () => {
    const child = owner('');
    await once(child.stdout, 'data');
    expect(processesIn(dir).join()).toContain('--smtp=');
    child.kill('SIGKILL');
    await until('its processes to end', () => processesIn(dir).length === 0, 30_000);
  });

  test('a detached sandbox outlives its starter, and "down" works after its supervisor was killed', async () => {
    const child = owner('detach: true');
    child.stdin.end();
    await Promise.all([text(child.stdout), once(child, 'exit')]);
    expect(await new Sandbox(dir).mail.messages()).toEqual([]);

    process.kill(readRecord(dir)!.supervisor.pid, 'SIGKILL');
    expect(await stopSandbox(dir)).toBe(true);
    expect(processesIn(dir)).toEqual([]);
    expect(await stopSandbox(dir)).toBe(false);
  });

  test('"down" spares a process that has taken over a recorded PID', async () => {
    const bystander = spawn('cat', { detached: true });
    const stale = { pid: bystander.pid, startedAt: 'earlier' };
    mkdirSync(join(dir, 'state'), { recursive: true });
    writeFileSync(recordFile(dir), JSON.stringify({ supervisor: stale, processes: [stale] }));
    expect(await stopSandbox(dir)).toBe(false);
    bystander.stdin.end();
    expect(await once(bystander, 'exit')).toEqual([0, null]);
  });

  test("a folder is used again without touching the user's files", async () => {
    mkdirSync(join(dir, 'bin'), { recursive: true });
    writeFileSync(join(dir, 'notes'), 'mine');
    await expect(startParts({ dir, parts })).rejects.toThrow("is not a sandbox's");
    expect(existsSync(join(dir, 'bin'))).toBe(true);

    rmSync(join(dir, 'bin'), { recursive: true });
    await startParts({ dir, parts });
    await stopSandbox(dir);
    await startParts({ dir, parts });
    expect(readFileSync(join(dir, 'notes'), 'utf8')).toBe('mine');
  });

  test('Mailpit takes only the current password, and keeps its mail through a change', async () => {
    const own = new Sandbox(await startParts({ dir, parts }));
    const old = own.mail.logins().ops;
    await expect(sendMail(own, 'anonymous@example.com')).rejects.toThrow('530');
    await sendMail(own, 'before@example.com', old);

    await own.mail.setLogins({ ops: 'new:pass word' });
    await expect(sendMail(own, 'stale@example.com', old)).rejects.toThrow('535');
    await sendMail(own, 'after@example.com', 'new:pass word');
    expect((await own.mail.messages()).map(({ To }) => To[0].Address).sort()).toEqual([
      'after@example.com',
      'before@example.com',
    ]);
  });
});

test("a worker's kubeconfig has the rights of its modules and no others", async () => {
  const module = unique('reader');
  const role = { name: `authloom-${module}` };
  await sandbox.apply([
    manifest(CLUSTER_ROLE, role, { rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['list'] }] }),
  ]);
  const kube = Kube.load({ file: await sandbox.workerKubeconfig([module]) });
  await until(
    'the binding to apply',
    () => kube.list(SECRET, { namespace: 'preview' }).catch(() => false),
    30_000,
  );
  await expect(kube.list(SMTP_SENDER)).rejects.toMatchObject({ reason: 'Forbidden' });
  await sandbox.kubectl(['delete', 'clusterrole', role.name]);
});

describe('External Secrets, stand-in or real', () => {
  const { kube, store } = sandbox;
  const storeRef = { kind: 'ClusterSecretStore', name: STORE_NAME };
  let namespace: string;
  const named = (name: string) => ({ namespace, name });
  const key = (name: string) => `${namespace}/${name}`;

  const put = (type, name: string, fields: object) => kube.apply(type, manifest(type, named(name), fields));
  const pull = (name: string, spec: object) =>
    put(EXTERNAL_SECRET, name, { spec: { secretStoreRef: storeRef, ...spec } });
  const push = (name: string, match: object, spec: object = {}) => {
    const metadata = {
      apiVersion: 'kubernetes.external-secrets.io/v1alpha1',
      kind: 'PushSecretMetadata',
      spec: { tags: { team: 'a' } },
    };
    return put(PUSH_SECRET, name, {
      spec: {
        secretStoreRefs: [storeRef],
        selector: { secret: { name: 'source' } },
        data: [{ match, metadata }],
        ...spec,
      },
    });
  };
  const touch = (type, name: string) =>
    kube.patch(type, named(name), { metadata: { annotations: { 'force-sync': unique('at') } } });
  const reaches = (type, name: string, reason: string) =>
    until(
      `${name} to be ${reason}`,
      async () => {
        const object = await kube.get<any>(type, named(name));
        return conditionOf(object, 'Ready')?.reason === reason && object;
      },
      60_000,
    );
  const secret = (name: string, client = kube) =>
    until(`Secret ${name}`, () => new Cluster(client).secret(named(name)), 60_000);

  beforeEach(async () => {
    namespace = await cluster.namespace('secrets');
  });

  test('a push waits for its source, merges by property, and repeats only when asked', async () => {
    const remoteKey = key('credentials');
    await push('pat', { secretKey: 'pat', remoteRef: { remoteKey, property: 'token' } });
    await reaches(PUSH_SECRET, 'pat', 'Errored');
    await put(SECRET, 'source', { stringData: { pat: 'one\n' } });
    const { status } = await reaches(PUSH_SECRET, 'pat', 'Synced');
    expect(status).toMatchObject({
      refreshTime: expect.any(String),
      syncedResourceVersion: expect.stringMatching(/^1-/),
    });

    await put(SECRET, 'source', { stringData: { pat: 'two' } });
    await push('copy', { secretKey: 'pat', remoteRef: { remoteKey, property: 'copy' } });
    await reaches(PUSH_SECRET, 'copy', 'Synced');
    expect(await store.read(remoteKey)).toEqual({ token: 'one\n', copy: 'two' });

    await touch(PUSH_SECRET, 'pat');
    await until('the new value', async () => (await store.read(remoteKey))?.token === 'two', 60_000);
  });

  test("a push never replaces someone else's entry", async () => {
    const match = { secretKey: 'pat', remoteRef: { remoteKey: key('seeded'), property: 'token' } };
    await store.write(key('seeded'), { token: 'theirs' });
    await put(SECRET, 'source', { stringData: { pat: 'ours' } });
    await push('replace', match);
    await push('seed', match, { updatePolicy: 'IfNotExists' });
    await reaches(PUSH_SECRET, 'replace', 'Errored');
    await reaches(PUSH_SECRET, 'seed', 'Synced');
    expect(await store.read(key('seeded'))).toEqual({ token: 'theirs' });
  });

  test('a fetch waits for its entry, keeps the last value, restores its Secret and takes it along', async () => {
    await pull('token', {
      data: [{ secretKey: 'token', remoteRef: { key: key('entry'), property: 'token' } }],
    });
    await reaches(EXTERNAL_SECRET, 'token', 'SecretSyncedError');
    await store.write(key('entry'), { token: 'one' });
    await reaches(EXTERNAL_SECRET, 'token', 'SecretSynced');
    await sandbox.kubectl(['delete', '-n', namespace, 'secret/token', '--wait=false']);
    expect(await secret('token')).toEqual({ token: 'one' });

    await store.delete(key('entry'));
    await touch(EXTERNAL_SECRET, 'token');
    await reaches(EXTERNAL_SECRET, 'token', 'SecretSyncedError');
    expect(await secret('token')).toEqual({ token: 'one' });

    await sandbox.kubectl(['delete', '-n', namespace, 'externalsecret/token']);
    await until('the Secret to go', async () => !(await cluster.secret(named('token'))), 60_000);
  });

  test('templates build a Secret, and a fetch with no property gives JSON', async () => {
    await store.write(key('entry'), { token: ' a"<b\n', another: 'x' });
    const data = {
      whole: '{{ .whole }}',
      quoted: '{"token": {{ .token | trim | toJson }}}',
      built: '{{ dict "port" "443" "insecure" false "token" (trim .token) | toJson }}',
      unwrapped:
        ' {{- (.whole | fromJson).another -}} {{ "}}" }}{{ index (fromJson .whole) "another" | b64enc }}',
    };
    const sources = [
      { secretKey: 'token', remoteRef: { key: key('entry'), property: 'token' } },
      { secretKey: 'whole', remoteRef: { key: key('entry') } },
    ];
    await pull('templated', { data: sources, target: { name: 'result', template: { data } } });
    await pull('misspelt', { data: sources, target: { template: { data: { token: '{{ .tokn }}' } } } });
    expect(await secret('result')).toEqual({
      whole: '{"another":"x","token":" a\\"\\u003cb\\n"}',
      quoted: '{"token": "a\\"\\u003cb"}',
      built: '{"insecure":false,"port":"443","token":"a\\"\\u003cb"}',
      unwrapped: 'x}}eA==',
    });
    await reaches(EXTERNAL_SECRET, 'misspelt', 'SecretSyncedError');
  });

  test('a password is generated once, and an orphaned Secret has no owner', async () => {
    await put(PASSWORD, 'key', { spec: { length: 32, symbols: 0, allowRepeat: true } });
    const dataFrom = [
      {
        sourceRef: { generatorRef: { kind: 'Password', name: 'key' } },
        rewrite: [{ regexp: { source: '(.*)', target: 'master-$1' } }],
      },
    ];
    const generate = (name: string) =>
      put(EXTERNAL_SECRET, name, {
        spec: { refreshPolicy: 'CreatedOnce', dataFrom, target: { creationPolicy: 'Orphan' } },
      });
    await generate('first');
    await reaches(EXTERNAL_SECRET, 'first', 'SecretSynced');
    const first = await secret('first');
    expect(first).toEqual({ 'master-password': expect.stringMatching(/^[A-Za-z0-9]{32}$/) });

    // Objects are handled in turn, so once the second is synced the touch has been seen.
    await touch(EXTERNAL_SECRET, 'first');
    await generate('second');
    expect(await secret('second')).not.toEqual(first);
    expect(await secret('first')).toEqual(first);
    expect((await kube.get(SECRET, named('first')))!.metadata.ownerReferences).toBeUndefined();
  });

  test("the second cluster reads the same store, and the sender's password there sends mail", async () => {
    const { status } = await kube.get<any>(SMTP_SENDER, SENDER);
    namespace = await new Cluster(sandbox.controlPlane).namespace('secrets');
    const data = [
      { secretKey: 'password', remoteRef: { key: status.smtp.awsSecretsManagerPath, property: 'password' } },
    ];
    await sandbox.apply(
      [manifest(EXTERNAL_SECRET, named('smtp'), { spec: { secretStoreRef: storeRef, data } })],
      'controlplane',
    );
    const { password } = await secret('smtp', sandbox.controlPlane);

    const to = `${namespace}@example.com`;
    expect(`${status.smtp.host}:${status.smtp.port}`).toBe(sandbox.env.MAILPIT_SMTP);
    await sendMail(sandbox, to, password);
    expect(await sandbox.mail.messages({ to })).toMatchObject([{ Username: status.smtp.username }]);
  });
});
