import { fault } from '@/core/errors'

/** Throws at a request that another site's page could have made a browser send. A script sends neither header. */
export function refuseCrossSite({ method, headers }: Request, publicUrl: string): void {
  if (!isOwnOrigin(headers, publicUrl))
    throw fault('forbidden', 'cross_site_request', 'This API takes no requests from the pages of other sites.')
  // A page can post a form to any site, but JSON only where that site agrees to it.
  if (method !== 'GET' && !/^application\/json\s*(?:;|$)/i.test(headers.get('content-type') ?? ''))
    throw fault('invalid', 'invalid_request', 'Send JSON, with the header "Content-Type: application/json".')
}

function isOwnOrigin(headers: Headers, publicUrl: string): boolean {
  // Not `same-site`, which also covers every other port of this host.
  const site = headers.get('sec-fetch-site')
  if (site) return site === 'same-origin' || site === 'none'
  const origin = headers.get('origin')
  return origin === null || origin === publicUrl || URL.parse(origin)?.host === headers.get('host')
}
