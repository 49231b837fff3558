// The words in which a managed kind lists its fields. Its schema, its plan and its export all follow from them.

export type Value = string | number | boolean | Value[] | Values;
export interface Values {
  [field: string]: Value | undefined;
}

export interface Traits {
  /** Needed to create the thing. The API server demands it, unless it is a Secret or the resource only observes. */
  required?: boolean;
  /** A change is refused. With the ID, the fixed fields say where the thing is. */
  fixed?: boolean;
  /** It counts only when the thing is created. */
  atCreation?: boolean;
  /** Zitadel never shows it, so it is sent when it differs from what was sent last. */
  unread?: boolean;
  /** Upstream has it and Zitadel does not, so it is accepted, and neither sent nor compared. */
  ignored?: boolean;
  /** Deleting a resource that found the thing leaves this as it is. */
  kept?: boolean;
  /** It says how the thing is read, so `get` is given it too. */
  view?: boolean;
  /** Personal or confidential: a plan names it, and neither status nor history has its value. */
  personal?: boolean;
  /** Zitadel puts a value of its own in place of an empty one, so one that is empty, off or the first choice is left alone. */
  filledIn?: boolean;
  /** Zitadel cannot empty it again, so a deletion does not try to. */
  staysFilled?: boolean;
  /** Of a block whose fields are alternatives. An empty one, or an empty list, chooses none. */
  oneOf?: boolean;
  /** The form in which Zitadel stores a text. */
  canonical?: (text: string) => string;
  /** What Zitadel has when nobody says, if that is not empty, off or the first choice. */
  preset?: Value;
  /** The value at which a flag is a check that someone chose. A takeover never switches that off. */
  check?: boolean;
  /** Taking from this set, or switching this flag off, takes access away. */
  grants?: boolean;
  /** The published examples give it as text, or a block without its list, and both are accepted. */
  loose?: boolean;
  /** Its name or dotted path in Zitadel's messages, if that is another. */
  as?: string;
  /** A second name for its references and its selector, with the kind that they mean. */
  alias?: { name: string; to: string };
}

type Scalar = 'text' | 'flag' | 'count' | 'duration' | 'time' | 'choice';
export type FieldType = Scalar | 'set' | 'list' | 'block' | 'group' | 'items' | 'secret' | 'file';

export interface Field<T = unknown> extends Traits {
  type: FieldType;
  description: string;
  choices?: readonly string[];
  /** Of a block, a group or each item. */
  fields?: Fields;
  /** The kinds whose ID it holds, each as `Kind.group`, such as `Project.project`. */
  to?: readonly string[];
  /** Never set: it only carries the type. */
  value?: T;
}

export type Fields = Record<string, Field>;
export type ValuesOf<F extends Fields> = { [Name in keyof F]?: F[Name]['value'] };

const plain =
  <T>(type: FieldType) =>
  (description: string, traits?: Traits): Field<T> => ({ type, description, ...traits });

export const text = plain<string>('text');
export const flag = plain<boolean>('flag');
export const count = plain<number>('count');
/** In any of Go's spellings. Calls get it as Go prints it, such as `1h0m0s`. */
export const duration = plain<string>('duration');
/** RFC 3339. Calls get it in UTC. */
export const time = plain<string>('time');
export const set = plain<string[]>('set');
export const list = plain<string[]>('list');

/** The spec has `NAMESecretRef`, and calls get the text. */
export const secret = (description: string, traits?: Traits): Field<string> =>
  plain<string>('secret')(description, { unread: !traits?.atCreation, personal: true, ...traits });

/** The spec has `NAMEFrom`, a key of a ConfigMap or a Secret, and calls get it in base64. */
export const file = (description: string): Field<string> =>
  plain<string>('file')(description, { unread: true, personal: true });

/** The first choice is the one that Zitadel's messages leave out. */
export const choice = (description: string, choices: readonly string[], traits?: Traits): Field<string> => ({
  ...plain<string>('choice')(description, traits),
  choices,
});

export const choices = (description: string, of: readonly string[], traits?: Traits): Field<string[]> => ({
  ...set(description, traits),
  choices: of,
});

/** With `NAMERef` and `NAMESelector`. */
export const id = (description: string, to: readonly string[], traits?: Traits): Field<string> => ({
  ...text(description, { filledIn: true, ...traits }),
  to,
});

/** A set or a list of IDs, with `NAMERefs` and `NAMESelector`. */
export const ids = (of: Field<string[]>, to: readonly string[]): Field<string[]> => ({ ...of, to });

/** A list of one in the spec, and the one item for calls. */
export const block = <F extends Fields>(
  description: string,
  fields: F,
  traits?: Traits,
): Field<ValuesOf<F>> => ({
  ...plain<ValuesOf<F>>('block')(description, traits),
  fields,
});

/** Fields under one name. Each is left alone while it is unset. */
export const group = <F extends Fields>(
  description: string,
  fields: F,
  traits?: Traits,
): Field<ValuesOf<F>> => ({
  ...plain<ValuesOf<F>>('group')(description, traits),
  fields,
});

export const items = <F extends Fields>(
  description: string,
  fields: F,
  traits?: Traits,
): Field<ValuesOf<F>[]> => ({ ...plain<ValuesOf<F>[]>('items')(description, traits), fields });

export const ORGANIZATIONS = ['Organization.org', 'Org.org'];
export const USERS = ['HumanUser.user', 'MachineUser.user'];
export const PROJECTS = ['Project.project'];

/** Part of a thing's address. */
export const ADDRESS = { required: true, fixed: true };

export const orgId = id(
  'Its organization. If left out: that of the parent that a reference names, or else that of the account in the ProviderConfig.',
  ORGANIZATIONS,
  { fixed: true },
);
export const projectId = id('Its project.', PROJECTS, ADDRESS);
export const userId = id('The user.', USERS, ADDRESS);

/** The fields that `keep` holds for. */
export const fieldsWhere = (fields: Fields, keep: (field: Field) => unknown): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, field]) => keep(field)));

/** The values of these fields, without those that are unset. */
export const valuesIn = (values: Values, fields: Fields): Values =>
  Object.fromEntries(Object.entries(values).filter(([name, value]) => name in fields && value !== undefined));
