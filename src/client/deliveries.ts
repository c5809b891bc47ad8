import { existsSync } from 'node:fs'
import { LRUCache } from 'lru-cache'
import { MINUTE_MS } from '@/core/time'
import type { Order } from './order'
import type { Paid } from './results'

const MAX_RESPONSES = 1000
const MAX_CHARACTERS = 4_000_000
const UNSEEN_MS = 15 * MINUTE_MS

/** The latest responses that were paid for, each under its request and key. */
export class Deliveries {
  readonly #responses = new LRUCache<string, Paid>({
    max: MAX_RESPONSES,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (paid, name) => name.length + paid.body.length + JSON.stringify(paid.headers).length,
  })

  keep(order: Order, paid: Paid): void {
    if (!paid.bodyStreamed) this.#responses.set(nameOf(order, paid.idempotencyKey), paid)
  }

  /** For a call that was cancelled after its delivery was reported. The agent never saw it, nor learned its key. */
  keepUnseen(order: Order, paid: Paid): void {
    this.#responses.set(nameOf(order, undefined), paid, { ttl: UNSEEN_MS })
  }

  /** Without a key it gives only an unseen response, and that once. */
  find(order: Order, idempotencyKey: string | undefined): Paid | undefined {
    const name = nameOf(order, idempotencyKey)
    const paid = this.#responses.get(name)
    if (idempotencyKey === undefined) this.#responses.delete(name)
    return paid && (!paid.bodyFile || existsSync(paid.bodyFile)) ? { ...paid, replayed: true } : undefined
  }
}

function nameOf({ request, requestHash }: Order, idempotencyKey: string | undefined): string {
  return JSON.stringify([idempotencyKey, request.method, request.url.href, requestHash])
}
