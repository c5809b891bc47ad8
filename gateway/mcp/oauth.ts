import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import type { OAuthProtectedResourceMetadata } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { isLoopback } from '@/core/hosts'
import { AUTHORIZATION_SERVER_METADATA_PATH, isSameEndpoint } from '@/core/oauth'
import { MINUTE_MS, SECOND_MS } from '@/core/time'
import { sendText } from '@/platform/replies'
import type { Gateway } from '../gateway'

// The gateway's part in OAuth is to send a client to the server. The token that the client comes back with is an agent key.

const METADATA_PATH = '/.well-known/oauth-protected-resource'
const SERVER_TIMEOUT_MS = 5 * SECOND_MS

const issuers = new WeakMap<Gateway, { issuer: Promise<string>; until: number }>()

/** The `WWW-Authenticate` header of a 401 from `/mcp`, which starts a client's sign-in. */
export function challengeOf(gateway: Gateway, request: IncomingMessage): string {
  const error = request.headers.authorization ? 'error="invalid_token", ' : ''
  return `Bearer ${error}resource_metadata="${originOf(gateway, request)}${METADATA_PATH}/mcp"`
}

/** Answers `/.well-known/`, where the only document is the metadata of the protected resource (RFC 9728). */
export async function handleWellKnown(
  gateway: Gateway,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  response.setHeader('access-control-allow-origin', '*')
  if (request.method === 'OPTIONS') return void response.writeHead(204, { 'access-control-allow-headers': '*' }).end()
  const path = request.url?.split('?', 1)[0]?.replace(/\/$/, '')
  if (path !== METADATA_PATH && path !== `${METADATA_PATH}/mcp`) return sendText(response, 404, 'Not found')
  const issuer = await issuerOf(gateway).catch((err: unknown) =>
    gateway.log.warn({ err }, "The server's OAuth metadata could not be read"),
  )
  if (!issuer) return sendText(response, 503, 'The gateway cannot reach the Budgetbrake server. Try again.')
  const metadata: OAuthProtectedResourceMetadata = {
    resource: `${originOf(gateway, request)}/mcp`,
    resource_name: 'Budgetbrake',
    authorization_servers: [issuer],
    bearer_methods_supported: ['header'],
  }
  response
    .writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' })
    .end(JSON.stringify(metadata))
}

/** The gateway's address as the client spells it. A client that was given `localhost` refuses `127.0.0.1`. */
function originOf(gateway: Gateway, { headers }: IncomingMessage): string {
  const own = new URL(gateway.url)
  const asked = URL.parse(`${own.protocol}//${headers.host}`)
  return asked && isSameEndpoint(asked, own) ? asked.origin : gateway.url
}

/** Kept for a minute, so that strangers' requests do not each cause one to the server. A failure is not kept. */
function issuerOf(gateway: Gateway): Promise<string> {
  const kept = issuers.get(gateway)
  if (kept && Date.now() < kept.until) return kept.issuer
  const issuer = fetchIssuer(gateway)
  issuers.set(gateway, { issuer, until: Date.now() + MINUTE_MS })
  issuer.catch(() => issuers.delete(gateway))
  return issuer
}

/** Asks the server for its public address. The gateway may reach it at a private one. */
async function fetchIssuer({ shared }: Gateway): Promise<string> {
  const url = new URL(AUTHORIZATION_SERVER_METADATA_PATH, shared.serverUrl)
  const request = { url, method: 'GET' as const, headers: {}, requirePublicAddress: false }
  const answer = await shared.http.send(request, AbortSignal.timeout(SERVER_TIMEOUT_MS), !isLoopback(url))
  return z.object({ issuer: z.url() }).parse(await json(answer.chunks())).issuer
}
