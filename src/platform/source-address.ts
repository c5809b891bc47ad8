import type { IncomingMessage } from 'node:http'
import { isIP } from 'node:net'

/** Carries the caller's IP address to the worker. The front door always overwrites this header. */
export const SOURCE_HEADER = 'x-budgetbrake-source'

/** The caller's IP address. Only the `X-Forwarded-For` entries added by the operator's own proxies are trusted. */
export function sourceAddressOf(request: IncomingMessage, trustedProxies: number): string {
  const forwarded =
    trustedProxies > 0 && String(request.headers['x-forwarded-for']).split(',').at(-trustedProxies)?.trim()
  return forwarded && isIP(forwarded) ? forwarded : (request.socket.remoteAddress ?? '')
}
