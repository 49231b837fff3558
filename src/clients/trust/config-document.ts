import { Document, Scalar, YAMLSeq, isMap, isScalar, isSeq, parseDocument, visit, type Node } from 'yaml';
import { z } from 'zod';
import { canonical } from '../../api/fingerprint.ts';
import { retry } from '../../api/problem.ts';
import { SOURCES, idOf, prefixOf } from '../../api/trust/kinds.ts';
import type { Registration } from '../../api/trust/schema.ts';
import { certificatesIn } from '../https/authorities.ts';
import type { ForeignIssuer } from './backend.ts';
import type { Mirror } from './mirror.ts';

export const MOST_ISSUERS = 64;

// Ours are known by their prefix: a mark in a comment would be lost to any tool that rewrites the file.
const OUR_PREFIX = new RegExp(`^(${SOURCES.join('|')}):([0-9a-f-]{36}):$`);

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
  issuer?: { url?: string; discoveryURL?: string; certificateAuthority?: string };
  claimMappings?: { username?: { prefix?: string } };
}

const idOfEntry = (entry: Entry | null): string | undefined =>
  OUR_PREFIX.exec(String(entry?.claimMappings?.username?.prefix))?.slice(1).join('-');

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
  readonly foreign: ForeignIssuer[] = [];
  /** Why the API server would refuse the parts that are not ours, as far as that can be told here. */
  readonly flaw?: string;
  private readonly document: Document;
  private readonly entries: (Entry | null)[];
  private readonly written = new Map<string, string>();

  constructor(
    text: string,
    title: string,
    private readonly maxTokenSeconds?: number,
    private readonly mirror?: Pick<Mirror, 'sourceOf'>,
  ) {
    const { document, content } = parseQuietly(text);
    const list = document.get('jwt');
    if (!content || (content.jwt && !isSeq(list))) {
      const line = document.errors[0]?.linePos?.[0].line;
      throw retry(
        'AuthenticationConfigInvalid',
        `There is no single AuthenticationConfiguration in ${title}${line ? `: see line ${line}` : ''}. Nothing is written until it is mended.`,
      );
    }
    this.document = document;
    this.entries = (content.jwt ?? []) as (Entry | null)[];
    const unknown = Object.keys(content).find(
      (field) => !(field in fileSchema.shape) && field !== 'anonymous',
    );
    if (unknown) this.flaw = `the field ${unknown} is unknown`;
    if (this.entries.length > MOST_ISSUERS) this.flaw ??= `it has more than ${MOST_ISSUERS} issuers`;

    for (const [at, entry] of this.entries.entries()) {
      const id = idOfEntry(entry);
      const { url: issuerURL = '', discoveryURL, certificateAuthority: ca } = entry?.issuer ?? {};
      if (id) {
        const url = document.getIn(['jwt', at, 'issuer', 'url'], true);
        // A second entry with one prefix is never as it should be.
        this.written.set(id, this.ours.has(id) ? '' : canonical([entry, isScalar(url) && url.comment]));
        this.ours.set(id, issuerURL);
        continue;
      }
      const [issue] = entrySchema.safeParse(entry).error?.issues ?? [];
      if (issue) this.flaw ??= `${[`jwt[${at}]`, ...issue.path].join('.')} is not valid (${issue.message})`;
      if (this.foreign.some((other) => other.issuerURL === issuerURL))
        this.flaw ??= `jwt[${at}] repeats an issuer`;
      this.foreign.push({ issuerURL, discoveryURL, ca, prefix: entry?.claimMappings?.username?.prefix });
    }
  }

  holds(registration: Registration): boolean {
    const wanted = canonical([this.entryOf(registration), commentOf(registration)]);
    return this.written.get(idOf(registration.owner)) === wanted;
  }

  /** The text with these as our only entries, after the foreign ones. */
  render(registrations: Registration[]): string {
    return this.rewritten([...this.ours.keys()], registrations);
  }

  /** The text without these entries of ours, and with the others as they are. */
  without(ids: string[]): string {
    return this.rewritten(ids, []);
  }

  private rewritten(dropped: string[], added: Registration[]): string {
    const document = this.document.clone();
    const found = document.get('jwt');
    const list = isSeq(found) ? found : new YAMLSeq();
    const sorted = added.toSorted((a, b) => (idOf(a.owner) < idOf(b.owner) ? -1 : 1));
    list.items = [
      ...list.items.filter((_item, at) => !dropped.includes(idOfEntry(this.entries[at] ?? null) ?? '')),
      ...sorted.map((registration) => this.nodeOf(document, registration)),
    ];
    list.flow = list.items.length === 0;
    document.set('jwt', list);
    // Kubernetes reads a text that starts with a brace as JSON, which has no comments.
    if (isMap(document.contents)) document.contents.flow = false;
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }

  private entryOf(registration: Registration): object {
    const { owner, issuerURL, audiences } = registration;
    const { discoveryURL, ca } = this.mirror?.sourceOf(registration) ?? { ca: registration.ca };
    const limit = this.maxTokenSeconds;
    const lifetime = {
      expression: `claims.exp - claims.iat <= ${limit}`,
      message: `the token must not be valid for more than ${limit} seconds`,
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
      claimValidationRules: limit ? [lifetime] : undefined,
    };
  }

  private nodeOf(document: Document, registration: Registration): Node {
    const node = document.createNode(this.entryOf(registration), { aliasDuplicateObjects: false });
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
const commentOf = ({ keys }: Registration): string => ` managed by Authloom, keys ${keys}`;
