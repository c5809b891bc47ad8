import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { type Fault, fault, isFault } from '@/core/errors'
import { isLoopback, isSecureUrl } from '@/core/hosts'
import { toInertText } from '@/core/inert-text'
import { describeIssues } from '@/core/schemas'
import { toStorable } from '@/core/text'
import { MINUTE_MS, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { createOutbound } from '@/platform/outbound/outbound'
import { parseJson } from '@/rails/paid-request/messages/json'

// An OAuth client is an application that asks for a key. Anyone can register one, so nothing that it says of itself is
// trusted, and none of it is stored: a registered client's id is its name and redirect URIs, encoded. Strangers can
// therefore fill no table, and a registration outlives a restore.

export interface OAuthClient {
  name: string
  redirectUris: string[]
  /** The host that published the client's metadata document. Null for a client that registered. */
  publisher: string | null
}

export const MAX_CLIENT_ID_CHARACTERS = 2000
const REGISTERED_PREFIX = 'bb_client_'
const MAX_NAME_CHARACTERS = 80
const MAX_DOCUMENT_BYTES = 16 * 1024
const DOCUMENT_TIMEOUT_MS = 5 * SECOND_MS

/** Schemes that a browser runs or opens by itself, where a native application's own scheme would be handed over. */
const BROWSER_SCHEMES =
  /^(?:about|blob|chrome|content|data|file|filesystem|ftp|intent|jar|javascript|mailto|vbscript|view-source|wss?):$/

function isSafeRedirect(uri: string): boolean {
  const url = URL.parse(uri)
  if (!url || url.username || url.password || !/^[!-~]+$/.test(uri) || uri.includes('#')) return false
  return /^https?:$/.test(url.protocol) ? isSecureUrl(url) : !BROWSER_SCHEMES.test(url.protocol)
}

export const redirectUriSchema = z
  .string()
  .max(500)
  .refine(isSafeRedirect, "must be https, http on this machine, or an application's own scheme, with no # or password")

/** The fields of RFC 7591 that we use. It tells a server to ignore the others. */
const metadataSchema = z.object({
  client_name: z
    .string()
    .nullish()
    .transform((name) => toInertText(name ?? '', 'link').replace(/\s+/g, ' '))
    .transform((name) => toStorable(name.trim(), MAX_NAME_CHARACTERS) || 'MCP client'),
  redirect_uris: z.array(redirectUriSchema).min(1).max(10),
})
type Metadata = z.output<typeof metadataSchema>

/** Dynamic client registration. */
export function registerClient(requested: unknown): Metadata & { client_id: string } {
  const { data: metadata, error } = metadataSchema.safeParse(requested)
  if (error) {
    const isRedirect = error.issues.some(({ path }) => path[0] === 'redirect_uris')
    throw fault('invalid', isRedirect ? 'invalid_redirect_uri' : 'invalid_client_metadata', describeIssues(error))
  }
  const id = REGISTERED_PREFIX + Buffer.from(JSON.stringify(metadata)).toString('base64url')
  if (id.length > MAX_CLIENT_ID_CHARACTERS)
    throw fault('invalid', 'invalid_redirect_uri', 'The redirect URIs are too long together. Register fewer.')
  return { client_id: id, ...metadata }
}

/** Finds a client by its id, which registration gave it or which is the URL of its metadata document. */
export async function findClient(services: Services, id: string): Promise<OAuthClient> {
  if (id.startsWith(REGISTERED_PREFIX))
    return toClient(parseJson(Buffer.from(id.slice(REGISTERED_PREFIX.length), 'base64url').toString()), null)
  const documents = services.once(
    'oauth-client-documents',
    () => new LRUCache<string, OAuthClient>({ max: 100, ttl: 10 * MINUTE_MS }),
  )
  const known = documents.get(id)
  if (known) return known
  const client = await fetchClientDocument(services, id)
  documents.set(id, client)
  return client
}

/** Fetches a client ID metadata document, behind the address guard. Its specification forbids following a redirect. */
async function fetchClientDocument(services: Services, id: string): Promise<OAuthClient> {
  const url = URL.parse(id)
  if (url?.href !== id || !/^https?:$/.test(url.protocol) || url.pathname === '/' || url.username || url.password)
    throw invalidClient('client_id is neither from registration nor the URL of a metadata document.')
  const send = services.once('outbound', () => createOutbound(services.settings))
  const { status, body } = await send('oauth', {
    url,
    method: 'GET',
    headers: { accept: 'application/json' },
    maxAnswerBytes: MAX_DOCUMENT_BYTES,
    signal: AbortSignal.timeout(DOCUMENT_TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw invalidClient(isFault(error) ? error.message : `${url.host} did not answer.`)
  })
  if (status !== 200) throw invalidClient(`${url.host} answered HTTP ${status} for the metadata document.`)
  if (!body) throw invalidClient(`The metadata document is over the limit of ${MAX_DOCUMENT_BYTES / 1024} KB.`)
  const document = parseJson(body.toString())
  if (!z.object({ client_id: z.literal(id) }).safeParse(document).success)
    throw invalidClient('The metadata document must be JSON whose client_id is its own URL.')
  return toClient(document, url.host)
}

function toClient(json: unknown, publisher: string | null): OAuthClient {
  const { data: metadata, error } = metadataSchema.safeParse(json)
  if (error) throw invalidClient(`The client's metadata is not valid: ${describeIssues(error)}`)
  return { name: metadata.client_name, redirectUris: metadata.redirect_uris, publisher }
}

/** The match is exact, except that a program on the person's machine listens on whichever port is free (RFC 8252). */
export function hasRedirectUri({ redirectUris }: OAuthClient, uri: string): boolean {
  const withoutLoopbackPort = (text: string): string => {
    const url = new URL(text)
    return url.protocol === 'http:' && isLoopback(url) ? Object.assign(url, { port: '' }).href : text
  }
  return redirectUris.map(withoutLoopbackPort).includes(withoutLoopbackPort(uri))
}

function invalidClient(message: string): Fault {
  return fault('invalid', 'invalid_client', message)
}
