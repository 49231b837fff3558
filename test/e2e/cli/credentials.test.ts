import { expect, test } from '@jest/globals';
import { PAUSED } from '../../../src/api/kind.ts';
import { PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { ROTATE_AT, ROTATE_EVERY } from '../../../src/api/rotation.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { Team } from '../../support/teams.ts';
import { leaked } from '../../support/worker.ts';
import { whoIs } from '../../support/zitadel.ts';
import {
  cluster,
  credentialsFor,
  fromSecret,
  ownZitadel,
  providerConfigRef,
  put,
  useProviderWorker,
  worker,
} from '../provider/support.ts';

const [MACHINE, TOKEN, KEY] = kindsWith(['MachineUser.user', 'AccessToken.user', 'Key.user']) as any[];
const works = async (token: string) => (await whoIs({ url: ownZitadel().url, token })) !== undefined;

/** A team with the machine user `robot`. It runs the command with no right outside its namespace. */
async function team(robot = {}) {
  const { home: namespace, kubeconfig } = await Team.create('rotate');
  const at = (name: string) => ({ namespace, name });
  await cluster.putSecret(at('zitadel'), { credentials: credentialsFor(ownZitadel()) });
  await put(PROVIDER_CONFIG, at('zitadel'), fromSecret(at('zitadel')));
  async function add(kind: any, name: string, fields = {}, spec = {}) {
    const forProvider = kind === MACHINE ? fields : { userIdRef: { name: 'robot' }, ...fields };
    const whole = { providerConfigRef, forProvider, writeConnectionSecretToRef: { name }, ...spec };
    await put(kind, { ...at(name), labels: { team: 'a' } }, whole);
    return (await cluster.ready(kind, at(name))).status.atProvider;
  }
  await add(MACHINE, 'robot', { name: 'Robot', userName: `robot-${namespace}`, ...robot });
  return {
    namespace,
    at,
    add,
    value: async (name: string, key: string) => (await cluster.secret(at(name)))![`attribute.${key}`]!,
    cli: (line: string) => authloom([...line.split(' '), '-n', namespace], { KUBECONFIG: kubeconfig }),
  };
}

describeSlow('the commands for credentials', () => {
  useProviderWorker();

  test.concurrent(
    'rotate names old and new, and with no overlap returns once the old is refused',
    async () => {
      const { namespace, at, add, value, cli } = await team();
      const { id: first } = await add(TOKEN, 'ci');
      const old = await value('ci', 'token');

      const rotated = await cli('rotate accesstoken/ci --overlap 12h --wait');
      const { atProvider, credentials } = (await cluster.get(TOKEN, at('ci'))).status;
      const [{ since, until }] = credentials.token.retiring;
      expect([rotated.stderr, rotated.code, rotated.stdout.split('\n').at(-1)]).toEqual([
        '',
        0,
        `AccessToken ${namespace}/ci: token ${atProvider.id} has replaced ${first}, which works until ${until}.`,
      ]);
      expect(Date.parse(until) - Date.parse(since)).toBe(12 * 3_600_000);
      const second = await value('ci', 'token');
      expect([await works(old), await works(second)]).toEqual([true, true]);
      expect((await cli('credentials')).stdout).toMatch(
        new RegExp(`AccessToken ci +token +ci .* Old ${first} ends in 11h\\.`),
      );

      const leak = await cli('rotate accesstokens -l team!=b --overlap 0 --wait');
      expect(leak.stdout).toContain(`has replaced ${atProvider.id}, which is refused.`);
      const all = [old, second, await value('ci', 'token')];
      expect([leak.code, ...(await Promise.all(all.map(works)))]).toEqual([0, false, false, true]);
    },
  );

  test.concurrent('rotate refuses with the cause, and a selector rotates the rest', async () => {
    const { at, add, value, cli } = await team({ withSecret: true });
    await Promise.all([
      add(TOKEN, 'ci'),
      add(TOKEN, 'held'),
      add(TOKEN, 'nowhere', {}, { writeConnectionSecretToRef: undefined }),
    ]);
    await cluster.annotate(TOKEN, at('held'), { [PAUSED]: 'true' });
    for (const [line, cause] of [
      ['accesstoken/ci --overlap 5', '--overlap must be 0 or a duration'],
      ['providerconfig/zitadel', 'has no credential that Authloom issues'],
      ['accesstoken ci held', 'held is paused'],
      ['machineuser/robot', 'add --overlap 0'],
      ['-l team=b', 'No object with a credential matches'],
      ['-l team=a=(', "found '='"],
      ['-l  --overlap 0', 'expected a selector'],
      ['accesstoken/nowhere --wait', 'Set writeConnectionSecretToRef'],
    ] as const)
      expect(await cli(`rotate ${line}`)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    expect((await cluster.get(TOKEN, at('ci'))).metadata.annotations[ROTATE_AT]).toBeUndefined();

    const some = await cli('rotate -l team=a --wait');
    expect([some.code, some.stdout.match(/\w+(?=: token \d+ has replaced)/g)]).toEqual([1, ['ci']]);
    expect(some.stderr.split('\n')).toHaveLength(3);

    const secret = await value('robot', 'client_secret');
    const { code, stdout } = await cli('rotate machineuser/robot --overlap 0 --wait');
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/client secret \w+ has replaced \w+, which is refused/),
    ]);
    expect(await value('robot', 'client_secret')).not.toBe(secret);
  });

  test.concurrent('credentials and the metric tell the same expiries, and no value', async () => {
    const { namespace, at, add, value, cli } = await team();
    const expirationDate = new Date(Math.floor(Date.now() / 1000 + 10 * 86_400) * 1000).toISOString();
    const [{ id }] = await Promise.all([add(KEY, 'key', { expirationDate }), add(TOKEN, 'ci')]);
    const keyFile = await value('key', 'key_details');
    await cluster.putSecret(at('robot-login'), {
      credentials: credentialsFor(ownZitadel(), { jwt_profile_json: keyFile }),
    });
    await put(PROVIDER_CONFIG, at('robot'), fromSecret(at('robot-login')));
    await put(PROVIDER_CONFIG, at('broken'), fromSecret(at('missing')));
    await cluster.annotate(TOKEN, at('ci'), { [ROTATE_EVERY]: '30d' });
    const { nextRotationAt } = await eventually(
      async () => (await cluster.get(TOKEN, at('ci'))).status.credentials.token,
    );

    const listed = await cli('credentials -o json');
    const namesIn = ({ items }: any) => items.map(({ owner }: any) => `${owner.kind} ${owner.name}`);
    const names = namesIn(listed.json());
    expect(
      Object.fromEntries(names.map((name: string, at: number) => [name, listed.json().items[at]])),
    ).toEqual({
      'Key.user key': expect.objectContaining({ id, secret: `${namespace}/key`, expiresAt: expirationDate }),
      'AccessToken ci': expect.objectContaining({ nextRotationAt, issuedAt: expect.any(String) }),
      'ProviderConfig robot': expect.objectContaining({ credential: 'login', expiresAt: expirationDate }),
      'ProviderConfig zitadel': expect.objectContaining({ expiryUnknown: true }),
      'ProviderConfig broken': expect.objectContaining({ problem: expect.stringContaining('missing') }),
    });
    const values = [JSON.parse(keyFile).key.split('\n')[5], await value('ci', 'token'), ownZitadel().token];
    expect(leaked(listed.stdout, values)).toEqual([]);
    const within = async (time: string) =>
      namesIn((await cli(`credentials --expiring ${time} -o json`)).json());
    expect(await within('11d')).toEqual(['ProviderConfig robot', 'Key.user key', 'ProviderConfig broken']);
    expect(await within('9d')).toEqual(['ProviderConfig broken']);

    await eventually(async () => {
      const lines = (await (await fetch(worker.metricsUrl)).text()).split('\n');
      expect(
        lines.filter((line) => /^authloom_credential/.test(line) && line.includes(namespace)).sort(),
      ).toEqual(
        [
          ['Key.user', 'key'],
          ['ProviderConfig', 'robot'],
        ].map(
          ([kind, name]) =>
            `authloom_credential_expiry_timestamp_seconds{kind="${kind}",namespace="${namespace}",name="${name}"} ${Date.parse(expirationDate) / 1000}`,
        ),
      );
    });

    const { hostname, port } = new URL(ownZitadel().url);
    const own = await authloom(
      ['credentials', '-A', '--modules', 'zitadel', '-o', 'json'].concat(
        ['--zitadel-domain', hostname, '--zitadel-port', port],
        [
          '--jwt-secret-namespace',
          namespace,
          '--jwt-secret-name',
          'key',
          '--jwt-secret-key',
          'attribute.key_details',
        ],
      ),
      { KUBECONFIG: sandbox.env.KUBECONFIG },
    );
    expect(own.json().items).toContainEqual({
      owner: { kind: 'Worker', name: 'zitadel' },
      credential: 'login',
      secret: `${namespace}/key`,
      expiresAt: expirationDate,
    });
  });
});
