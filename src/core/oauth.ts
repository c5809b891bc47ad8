import { isLoopback } from './hosts'

// What the server, as OAuth's authorization server, and a gateway, as its resource server, must agree on.

export const AUTHORIZATION_SERVER_METADATA_PATH = '/.well-known/oauth-authorization-server'
export const OAUTH_API_PATH = '/api/oauth/'

/** Whether a path of the server's is one that an OAuth client calls by itself. */
export function isOAuthPath(path: string): boolean {
  return path === AUTHORIZATION_SERVER_METADATA_PATH || path.startsWith(OAUTH_API_PATH)
}

/** Whether two URLs are the same but for the name of this machine, which people type as `localhost` or `127.0.0.1`. */
export function isSameEndpoint(one: URL, other: URL): boolean {
  const spell = (url: URL): string =>
    [url.protocol, isLoopback(url) ? '' : url.hostname, url.port, url.pathname.replace(/\/$/, '')].join(' ')
  return spell(one) === spell(other)
}
