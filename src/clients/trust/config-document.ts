import { Document, Scalar, YAMLSeq, isMap, isScalar, isSeq, parseDocument, visit, type Node } from 'yaml';
import { z } from 'zod';
import { canonical } from '../../api/fingerprint.ts';
import { retry } from '../../api/problem.ts';
import type { ForeignIssuer } from '../../api/trust/backend.ts';
import { AUDIENCE, SOURCES, idOf, prefixOf } from '../../api/trust/kinds.ts';
import type { Registration } from '../../api/trust/schema.ts';
import { certificatesIn } from '../https/authorities.ts';
import type { Source } from './mirror.ts';

export const MOST_ISSUERS = 64;

const OUR_PREFIX = new RegExp(`^(${SOURCES.join('|')}):([0-9a-f-]{36}):$`);
// Anyone may write such a prefix. The mark is in a value too, since a tool that rewrites the file drops comments.
const MARK = 'managed by Authloom';
const OUR_FIELDS = ['url', 'audiences', 'certificateAuthority', 'issuer', 'claimMappings', 'username'];

export type SourceOf = (registration: Registration) => Source | undefined;

const unchecked = z.unknown().optional();
const entrySchema = z.strictObject({
  issuer: z.strictObject({
    url: z.string().regex(/^https:\/\/[^\s?#@]+$/),
    discoveryURL: z.string().optional(),
    certificateAuthority: z
      .string()
      .refine((pem) => pem === '' || certificatesIn(pem))
      .optional(),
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
  readonly sources = new Map<string, Source>();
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
      throw retry(
        'AuthenticationConfigInvalid',
        `There is no single AuthenticationConfiguration in ${title}${line ? `: see line ${line}` : ''}. Nothing is written until it is corrected.`,
      );
    }
    this.document = document;
    const entries = (content.jwt ?? []) as (Entry | null)[];
    const unknown = Object.keys(content).find(
      (field) => !(field in fileSchema.shape) && field !== 'anonymous',
    );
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
      this.foreign.push({
        issuerURL,
        discoveryURL,
        ca,
        prefix: entry?.claimMappings?.username?.prefix,
        handMade,
      });
    }
  }

  holds(registration: Registration, sourceOf?: SourceOf): boolean {
    const wanted = canonical([this.entryOf(registration, sourceOf), commentOf(registration)]);
    return this.written.get(idOf(registration.owner)) === wanted;
  }

  /** The text with these as our only entries, after the foreign ones. */
  render(registrations: Registration[], sourceOf?: SourceOf): string {
    return this.rewritten([...this.ours.keys()], registrations, sourceOf);
  }

  /** The text without these entries of ours, and with the others as they are. */
  without(ids: string[]): string {
    return this.rewritten(ids, []);
  }

  private rewritten(dropped: string[], added: Registration[], sourceOf?: SourceOf): string {
    const document = this.document.clone();
    const found = document.get('jwt');
    const list = isSeq(found) ? found : new YAMLSeq();
    const sorted = added.toSorted((a, b) => (idOf(a.owner) < idOf(b.owner) ? -1 : 1));
    list.items = [
      ...list.items.filter((_item, at) => !dropped.includes(this.ids[at] ?? '')),
      ...sorted.map((registration) => this.nodeOf(document, registration, sourceOf)),
    ];
    list.flow = list.items.length === 0;
    document.set('jwt', list);
    // Kubernetes reads a text that starts with a brace as JSON, which has no comments.
    if (isMap(document.contents)) document.contents.flow = false;
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }

  private entryOf(registration: Registration, sourceOf?: SourceOf): object {
    const { owner, issuerURL, audiences } = registration;
    const { discoveryURL, ca } = sourceOf?.(registration) ?? { ca: registration.ca };
    const limit = this.maxTokenSeconds;
    const lifetime = {
      expression: `claims.exp - claims.iat <= ${limit}`,
      message: `the token must not be valid for more than ${limit} seconds (${MARK})`,
    };
    return {
      issuer: {
        url: issuerURL,
        discoveryURL,
        audiences,
        audienceMatchPolicy: audiences.length > 1 ? 'MatchAny' : undefined,
        certificateAuthority: ca,
      },
      claimMappings: { username: { claim: 'sub', prefix: prefixOf(owner) } },
      claimValidationRules: [lifetime],
    };
  }

  private nodeOf(document: Document, registration: Registration, sourceOf?: SourceOf): Node {
    const node = document.createNode(this.entryOf(registration, sourceOf), { aliasDuplicateObjects: false });
    visit(node, {
      Scalar(place, scalar) {
        // Kubernetes reads YAML 1.1, in which more bare words are not strings.
        if (place !== 'key')
          scalar.type = String(scalar.value).startsWith('-----BEGIN')
            ? Scalar.BLOCK_LITERAL
            : Scalar.QUOTE_DOUBLE;
        if (scalar.value === registration.issuerURL) scalar.comment = commentOf(registration);
      },
    });
    return node;
  }
}

/** Any change to the file's bytes makes the API server drop the keys that it has cached. */
const commentOf = ({ keys }: Registration): string => ` ${MARK}, keys ${keys}`;
