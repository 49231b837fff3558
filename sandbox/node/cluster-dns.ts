// Cluster DNS for Node programs in the sandbox: <service>.<namespace>.svc[.cluster.local]:<port> leads to the
// loopback port that the node recorded, and such a name never reaches a name server. This file is copied
// beside services.json and preloaded, so it imports nothing of ours.
import dns from 'node:dns';
import { readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';

type Callable = (this: unknown, ...args: unknown[]) => unknown;

const CLUSTER_NAME = /\.(svc|cluster\.local)\.?$/i;

// gRPC looks a name up and dials the address later, so each name gets an alias that is never itself dialled.
const names: string[] = [];
const ALIAS = /^127\.77\.(\d+)\.(\d+)$/;

function aliasOf(name: string): string {
  if (!names.includes(name)) names.push(name);
  const index = names.indexOf(name);
  return `127.77.${index >> 8}.${index & 255}`;
}

function clusterName(host: unknown): string | undefined {
  if (typeof host !== 'string') return undefined;
  const alias = ALIAS.exec(host);
  if (alias) return names[Number(alias[1]) * 256 + Number(alias[2])];
  return CLUSTER_NAME.test(host) ? host : undefined;
}

const notFound = (hostname: string): Error =>
  Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), { code: 'ENOTFOUND', hostname });

function localPort(name: string, port: unknown): number | undefined {
  const service = name.toLowerCase().replace(/\.svc(\.cluster\.local)?\.?$/, '');
  try {
    const ports = JSON.parse(readFileSync(new URL('services.json', import.meta.url), 'utf8')) as Record<
      string,
      number
    >;
    return ports[`${service}:${String(port)}`];
  } catch {
    return undefined;
  }
}

function redirect(options: { host?: unknown; port?: unknown }): object {
  const name = clusterName(options.host);
  if (!name) return options;
  const port = localPort(name, options.port);
  if (port) return { ...options, host: '127.0.0.1', port };
  const lookup = (_: string, __: unknown, done: (error: Error) => void): void =>
    process.nextTick(done, notFound(name));
  return { ...options, host: name, lookup };
}

function wrap(owner: object, method: string, wrapper: (original: Callable) => Callable): void {
  const methods = owner as Record<string, Callable>;
  const original = methods[method] as Callable;
  const wrapped = wrapper(original);
  // util.promisify finds its instructions under symbols.
  for (const key of Object.getOwnPropertySymbols(original))
    Reflect.set(wrapped, key, Reflect.get(original, key));
  methods[method] = wrapped;
}

wrap(
  net.Socket.prototype,
  'connect',
  (connect) =>
    function (...args) {
      const [first, host, ...rest] = args;
      // net.connect passes its arguments as one marked array, which must stay that array.
      if (Array.isArray(first)) first[0] = redirect(first[0] as object);
      else if (typeof first === 'object' && first) args[0] = redirect(first);
      else if (clusterName(host)) return connect.call(this, redirect({ port: first, host }), ...rest);
      return connect.apply(this, args);
    },
);

function answer(
  owner: object,
  method: string,
  reply: (name: string, options: unknown) => Error | object,
): void {
  wrap(
    owner,
    method,
    (original) =>
      function (...args) {
        const [name, options] = args;
        if (typeof name !== 'string' || !CLUSTER_NAME.test(name)) return original.apply(this, args);
        const result = reply(name, options);
        const done = args.at(-1);
        if (typeof done !== 'function')
          return result instanceof Error ? Promise.reject(result) : Promise.resolve(result);
        if (result instanceof Error) return process.nextTick(done, result);
        return process.nextTick(
          done,
          null,
          ...(Array.isArray(result) ? [result] : (Object.values(result) as unknown[])),
        );
      },
  );
}

for (const api of [dns, dns.promises]) {
  answer(api, 'lookup', (name, options) => {
    const entry = { address: aliasOf(name), family: 4 };
    return (options as { all?: boolean } | undefined)?.all ? [entry] : entry;
  });
  for (const owner of [api, api.Resolver.prototype]) {
    const queries = Object.getOwnPropertyNames(owner).filter((method) => method.startsWith('resolve'));
    for (const method of queries) answer(owner, method, notFound);
  }
}
syncBuiltinESMExports();
