import type { Ref } from '../kind.ts';
import type { ConfigRef, DomainParameters, SmtpParameters } from './schema.ts';

/** The fields whose values a plan shows. */
export const SHOWN = [
  ...['domain', 'instanceId', 'instanceIdRef'],
  ...['host', 'user', 'senderAddress', 'senderName', 'replyToAddress', 'tls', 'description', 'active'],
];

export type Domain = Record<'instanceId' | 'domain', string>;

export interface DomainSteps {
  /** `ours`: it is the object's own also if Zitadel turns out to have it already. */
  addTrustedDomain: Domain & { ours: boolean };
  /** `replaced`: it may be on an instance that the credentials have stopped reaching. */
  removeTrustedDomain: Domain & { replaced: boolean };
  handOverTrustedDomain: Domain & { next: Ref };
  recordTrustedDomainInstance: DomainParameters;
}

/** What a mail server shows the worker. `untrusted` is TLS with a certificate that the worker cannot verify. */
export type TlsOffer = 'tls' | 'untrusted' | 'none' | 'unreachable';

/** How the worker's own login went. `needsTls`: the server takes none in plaintext. */
export type LoginResult = 'accepted' | 'refused' | 'noTls' | 'needsTls' | 'untrusted' | 'unreachable';

/** How Zitadel's test mail went. `untested`: Zitadel would not try. */
export type TestResult =
  | 'sent'
  | 'noConnection'
  | 'tlsFailed'
  | 'refused'
  | 'senderRefused'
  | 'recipientRefused'
  | 'mailRefused'
  | 'untested';

/** What a switch does to the mail, or `none` for a provider in place. An account is a host with its `tls`, a user and a sender address. */
export type SmtpChange = 'none' | 'inactive' | 'first' | 'sameAccount' | 'otherAccount';

/** The description ends in a mark of its owner and its password, since Zitadel shows no password and takes no chosen ID. */
export type SmtpSettings = Required<Omit<SmtpParameters, 'setActive' | 'passwordSecretRef'>>;
export type SmtpProvider = SmtpSettings & { id: string; active: boolean; ours: boolean };

/** An ID holds only at the ProviderConfig that listed it, whichever one the spec has come to name. */
export type SmtpProviderRef = { via: ConfigRef; id: string };

export type SmtpSteps = Record<'activateSmtpProvider' | 'removeSmtpProvider', SmtpProviderRef>;

/** The arguments of the job switchSmtpProvider. */
export interface SmtpSwitch {
  via: ConfigRef;
  wanted: SmtpSettings;
  /** The providers that Zitadel had, the one that sent the mail, and ours that are to go. */
  existing: string[];
  previous?: string;
  obsolete: string[];
  /** Ours, and as wanted. If absent, one is added. */
  keep?: string;
  /** Whether that one is to send the mail. */
  active: boolean;
  /** False where only old providers are left to remove. */
  tryLogin: boolean;
  change: SmtpChange;
  /** For the annotation. Empty if ours displaces none. */
  displaced: string;
}
