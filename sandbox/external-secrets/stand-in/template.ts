// The part of Go's template language that needs no blocks: fields, literals, functions and pipelines.
import { goJson, parseJson } from './values.ts';

type Value = unknown;

const STRING = /"(?:[^"\\]|\\.)*"|`[^`]*`/.source;
const ACTION = new RegExp(`(?:\\s*\\{\\{-\\s|\\{\\{)((?:${STRING}|[^"\`])*?)(?:\\s-\\}\\}\\s*|\\}\\})`, 'g');
const TOKEN = new RegExp(`${STRING}|\\)[.\\w]*|[(|]|[^\\s()|]+`, 'g');

const lookUp = (value: Value, key: Value): Value =>
  (value as Record<string, Value> | undefined)?.[String(key)];

const FUNCTIONS: Record<string, (...args: Value[]) => Value> = {
  trim: (text) => String(text).trim(),
  toString: (value: Value) => String(value),
  quote: (text) => JSON.stringify(String(text)),
  b64enc: (text) => Buffer.from(String(text)).toString('base64'),
  b64dec: (text) => Buffer.from(String(text), 'base64').toString(),
  toJson: goJson,
  fromJson: (text) => parseJson(String(text)),
  default: (fallback, value) => value || fallback,
  index: (value, ...keys) => keys.reduce(lookUp, value),
  dict: (...pairs) =>
    Object.fromEntries(pairs.flatMap((key, at) => (at % 2 ? [] : [[String(key), pairs[at + 1]]]))),
};

function field(root: Value, path: string): Value {
  const keys = path.split('.').filter(Boolean);
  return keys.reduce((value, key) => {
    const found = lookUp(value, key);
    if (found === undefined) throw new Error(`The template reads the missing key ${key}.`);
    return found;
  }, root);
}

function operand(tokens: string[], data: Value): Value {
  const token = tokens.shift() ?? '';
  if (token === '(') return field(pipeline(tokens, data), tokens.shift()?.slice(1) ?? '');
  if (token.startsWith('.')) return field(data, token);
  const literal = token.startsWith('`') ? token.slice(1, -1) : parseJson(token);
  if (literal === undefined) throw new Error(`The stand-in's templates do not know "${token}".`);
  return literal;
}

function command(tokens: string[], data: Value, piped: Value[]): Value {
  const [name = ''] = tokens;
  if (!Object.hasOwn(FUNCTIONS, name)) return operand(tokens, data);
  tokens.shift();
  const args: Value[] = [];
  while (tokens[0] && !/^[|)]/.test(tokens[0])) args.push(operand(tokens, data));
  return FUNCTIONS[name]?.(...args, ...piped);
}

function pipeline(tokens: string[], data: Value): Value {
  let value = command(tokens, data, []);
  while (tokens[0] === '|') {
    tokens.shift();
    value = command(tokens, data, [value]);
  }
  return value;
}

export function renderTemplate(template: string, data: Record<string, string>): string {
  return template.replace(ACTION, (_action, body: string) => {
    const tokens = [...(body.match(TOKEN) ?? [])];
    const value = pipeline(tokens, data);
    if (tokens[0]) throw new Error(`The template has an unexpected "${tokens[0]}".`);
    return String(value ?? '<no value>');
  });
}
