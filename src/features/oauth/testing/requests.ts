import { hash } from 'node:crypto'
import { registerClient } from '../clients'

export const GATEWAY_URL = 'http://127.0.0.1:9'
export const REDIRECT_URI = 'https://assistant.example.com/callback'
export const VERIFIER = 'a-verifier-that-is-at-least-43-characters-long'
export const CLIENT_ID = registerClient({ client_name: 'Assistant', redirect_uris: [REDIRECT_URI] }).client_id

/** The query of a valid authorization request, with some of its parameters changed. */
export function authorizationQuery(changes: Record<string, string> = {}) {
  return new URLSearchParams({
    response_type: 'code',
    client_id: CLIENT_ID,
    redirect_uri: REDIRECT_URI,
    code_challenge: hash('sha256', VERIFIER, 'base64url'),
    code_challenge_method: 'S256',
    resource: `${GATEWAY_URL}/mcp`,
    state: 'a state & more',
    ...changes,
  }).toString()
}
