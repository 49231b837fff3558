import { Document, Scalar, YAMLSeq, isMap, isScalar, isSeq, parseDocument, visit, type Node } from 'yaml';
import { z } from 'zod';
import { canonical } from '../../api/fingerprint.ts';
import { retry } from '../../api/problem.ts';
import type { ForeignIssuer } from '../../api/trust/backend.ts';
import { AUDIENCE, SOURCES, idOf, prefixOf } from '../../api/trust/kinds.ts';
import type { Registration } from '../../api/trust/schema.ts';
import { certificatesIn } from '../https/authorities.ts';

export const MOST_ISSUERS = 64;

const OUR_PREFIX = new RegExp(`^(${SOURCES.join('|')}):([0-9a-f-]{36}):$`);
// Anyone may write such a prefix. The mark is in a value too, since a tool that rewrites the file drops comments.
const MARK = 'managed by Authloom';
const OUR_FIELDS = ['url', 'audiences', 'certificateAuthority', 'issuer', 'claimMappings', 'username'];

/** With the mirror, the API server reads the issuer at `discoveryURL`, and `ca` verifies that. */
export type Routed = Registration & { discoveryURL?: string };

const unchecked = z.unknown().optional();
const pem = z.string().refine((text) => text === '' || certificatesIn(text));
const entrySchema = z.strictObject({
  issuer: z.strictObject({
    url: z.string().regex(/^https:\/\/[^\s?#@]+$/),
    discoveryURL: z.string().optional(),
    certificateAuthority: pem.optional(),
    audiences: z.array(z.string()).min(1),
    audienceMatchPolicy: unchecked,
    egressSelectorType: unchecked,
  }),
  claimMappings: z.strictObject({
    username: z.looseObject({}),
    groups: unchecked,
    uid: unchecked,
    extra: unchecked,
  }),
  claimValidationRules: unchecked,
  userValidationRules: unchecked,
});
const fileSchema = z.looseObject({
  apiVersion: z.string().startsWith('apiserver.config.k8s.io/'),
  kind: z.literal('AuthenticationConfiguration'),
  jwt: z.array(z.unknown()).nullish(),
  anonymous: unchecked,
});

interface Entry {
  issuer?: { url?: string; discoveryURL?: string; certificateAuthority?: string; audiences?: unknown };
  claimMappings?: { username?: { prefix?: string; claim?: string } };
  claimValidationRules?: unknown;
}

const idOfEntry = (entry: Entry | null): string | undefined =>
  OUR_PREFIX.exec(String(entry?.claimMappings?.username?.prefix))?.slice(1).join('-');

/** What an entry has that one of ours would not. */
function extrasOf(entry: Entry): string[] {
  const { issuer, claimMappings } = entry;
  return [
    ...Object.keys({ ...entry, ...issuer, ...claimMappings }).filter((field) => !OUR_FIELDS.includes(field)),
    ...(canonical(issuer?.audiences) === canonical([AUDIENCE]) ? [] : ['other audiences']),
    ...(claimMappings?.username?.claim === 'sub' ? [] : ['user name claim']),
  ];
}

function parseQuietly(text: string): { document: Document; content?: z.output<typeof fileSchema> } {
  const document = parseDocument(text, { merge: true, logLevel: 'error' });
  try {
    return { document, content: document.errors.length > 0 ? undefined : fileSchema.parse(document.toJS()) };
  } catch {
    return { document };
  }
}

/** An AuthenticationConfiguration in which only our entries change. The rest keeps its order and comments. */
export class ConfigDocument {
  readonly ours = new Map<string, string>();
  /** For those of ours that name a discovery URL. */
  readonly sources = new Map<string, { discoveryURL: string; ca?: string }>();
  readonly foreign: ForeignIssuer[] = [];
  /** Why the API server would refuse the parts that are not ours, as far as that can be told here. */
  readonly flaw?: string;
  private readonly document: Document;
  /** By place in the list. Undefined for a foreign entry. */
  private readonly ids: (string | undefined)[] = [];
  private readonly written = new Map<string, string>();

  constructor(
    text: string,
    title: string,
    private readonly maxTokenSeconds: number,
    /** The issuer URL of each registration, by ID. It makes an entry without the mark ours. */
    registered = new Map<string, string>(),
  ) {
    const { document, content } = parseQuietly(text);
    const list = document.get('jwt');
    if (!content || (content.jwt && !isSeq(list))) {
      const line = document.errors[0]?.linePos?.[0].line;
      const message = `There is no single AuthenticationConfiguration in ${title}${line ? `: see line ${line}` : ''}. Nothing is written until it is corrected.`;
      throw retry('AuthenticationConfigInvalid', message);
    }
    this.document = document;
    const entries = (content.jwt ?? []) as (Entry | null)[];
    const unknown = Object.keys(content).find((field) => !(field in fileSchema.shape));
    if (unknown) this.flaw = `the field ${unknown} is unknown`;
    if (entries.length > MOST_ISSUERS) this.flaw ??= `it has more than ${MOST_ISSUERS} issuers`;

    for (const [at, entry] of entries.entries()) {
      const id = idOfEntry(entry);
      const { url: issuerURL = '', discoveryURL, certificateAuthority: ca } = entry?.issuer ?? {};
      const url = document.getIn(['jwt', at, 'issuer', 'url'], true);
      const comment = isScalar(url) && url.comment;
      const isMarked = canonical([comment, entry?.claimValidationRules]).includes(MARK);
      if (id && (isMarked || registered.get(id) === issuerURL)) {
        this.ids[at] = id;
        // A second entry with one prefix is never as it should be.
        this.written.set(id, this.ours.has(id) ? '' : canonical([entry, comment]));
        this.ours.set(id, issuerURL);
        if (discoveryURL) this.sources.set(id, { discoveryURL, ca });
        continue;
      }
      const [issue] = entrySchema.safeParse(entry).error?.issues ?? [];
      if (issue) this.flaw ??= `${[`jwt[${at}]`, ...issue.path].join('.')} is not valid (${issue.message})`;
      if (this.foreign.some((other) => other.issuerURL === issuerURL))
        this.flaw ??= `jwt[${at}] repeats an issuer`;
      const handMade = id && entry ? { id, extras: extrasOf(entry) } : undefined;
      const prefix = entry?.claimMappings?.username?.prefix;
      this.foreign.push({ issuerURL, discoveryURL, ca, prefix, handMade });
    }
  }

  holds(registration: Routed): boolean {
    const wanted = canonical([this.entryOf(registration), commentOf(registration)]);
    return this.written.get(idOf(registration.owner)) === wanted;
  }

  /** The text with these entries last, in place of the `dropped` ones. By default those are all of ours. */
  render(added: Routed[], dropped = [...this.ours.keys()]): string {
    const document = this.document.clone();
    const found = document.get('jwt');
    const list = isSeq(found) ? found : new YAMLSeq();
    const sorted = added.toSorted((a, b) => (idOf(a.owner) < idOf(b.owner) ? -1 : 1));
    list.items = [
      ...list.items.filter((_item, at) => !dropped.includes(this.ids[at] ?? '')),
      ...sorted.map((registration) => this.nodeOf(document, registration)),
    ];
    list.flow = list.items.length === 0;
    document.set('jwt', list);
    // Kubernetes reads a text that starts with a brace as JSON, which has no comments.
    if (isMap(document.contents)) document.contents.flow = false;
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }

  private entryOf({ owner, issuerURL: url, discoveryURL, audiences, ca }: Routed): object {
    const limit = this.maxTokenSeconds;
    const lifetime = {
      expression: `claims.exp - claims.iat <= ${limit}`,
      message: `the token must not be valid for more than ${limit} seconds (${MARK})`,
    };
    const audienceMatchPolicy = audiences.length > 1 ? 'MatchAny' : undefined;
    return {
      issuer: { url, discoveryURL, audiences, audienceMatchPolicy, certificateAuthority: ca },
      claimMappings: { username: { claim: 'sub', prefix: prefixOf(owner) } },
      claimValidationRules: [lifetime],
    };
  }

  private nodeOf(document: Document, registration: Routed): Node {
    const node = document.createNode(this.entryOf(registration), { aliasDuplicateObjects: false });
    visit(node, {
      Scalar(place, scalar) {
        const isPem = String(scalar.value).startsWith('-----BEGIN');
        // Kubernetes reads YAML 1.1, in which more bare words are not strings.
        if (place !== 'key') scalar.type = isPem ? Scalar.BLOCK_LITERAL : Scalar.QUOTE_DOUBLE;
        if (scalar.value === registration.issuerURL) scalar.comment = commentOf(registration);
      },
    });
    return node;
  }
}

/** Any change to the file's bytes makes the API server drop the keys that it has cached. */
const commentOf = ({ keys }: Registration): string => ` ${MARK}, keys ${keys}`;
