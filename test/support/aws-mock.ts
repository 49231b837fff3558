import { createServer } from 'node:net';
import { execa } from 'execa';
import { PortBlock } from '../../sandbox/supervisor/ports.ts';
import { eventually } from './eventually.ts';

export const REGION = 'us-east-1';

/** Runs `MOTO_BIN` on loopback. A program with its `env` asks nothing else for AWS. */
export async function startAwsMock() {
  const claim = createServer().unref();
  const port = await (await PortBlock.claim(claim)).port('aws');
  const url = `http://127.0.0.1:${port}`;
  const options = { stdio: 'ignore', reject: false, extendEnv: false } as const;
  const server = execa(process.env.MOTO_BIN!, ['--host=127.0.0.1', `--port=${port}`], options);
  await eventually(() => fetch(`${url}/moto-api/`));
  const endpoints = ['ENDPOINT_URL', 'SECRETSMANAGER_ENDPOINT', 'SSM_ENDPOINT', 'STS_ENDPOINT'];
  return {
    env: {
      ...Object.fromEntries(endpoints.map((name) => [`AWS_${name}`, url])),
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    async call(service: 'secretsmanager' | 'ssm', action: string, input: object): Promise<any> {
      const headers = {
        'content-type': 'application/x-amz-json-1.1',
        'x-amz-target': `${service === 'ssm' ? 'AmazonSSM' : service}.${action}`,
        // The mock checks no signature, but reads the service from it.
        authorization: `AWS4-HMAC-SHA256 Credential=test/20300101/${REGION}/${service}/aws4_request`,
      };
      return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(input) })).json();
    },
    async close() {
      server.kill();
      await server;
      claim.close();
    },
  };
}
