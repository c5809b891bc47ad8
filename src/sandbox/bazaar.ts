import { Hono } from 'hono'
import { decodeHeader } from '@/rails/paid-request/messages/json'
import { CHALLENGE_HEADERS } from '@/rails/x402/messages/challenge'

/** A Bazaar directory that pages as Coinbase's does: the limit is rounded to tens, and the offset snaps to a page. */
export function createBazaar(items: unknown[]): Hono {
  return new Hono().get('/discovery/resources', (c) => {
    const limit = Math.min(Math.max(Math.round((Number(c.req.query('limit')) || 100) / 10) * 10, 10), 1000)
    const offset = Math.max(Math.floor((Number(c.req.query('offset')) || 0) / limit), 0) * limit
    const pagination = { limit, offset, total: items.length }
    return c.json({ x402Version: 2, items: items.slice(offset, offset + limit), pagination })
  })
}

/** The directory's entries for the sandbox's seller, made from its own challenges. */
export async function readListings(sellerUrl: string): Promise<unknown[]> {
  const { paid } = (await (await fetch(sellerUrl)).json()) as { paid: string[] }
  return Promise.all(
    paid.map(async (path) => {
      const { headers } = await fetch(sellerUrl + path)
      const challenge = decodeHeader(headers.get(CHALLENGE_HEADERS[0]) ?? '')
      const { resource, accepts } = challenge as { resource: { description: string }; accepts: unknown[] }
      return { resource: sellerUrl + path, type: 'http', x402Version: 2, accepts, description: resource.description }
    }),
  )
}
