import { randomUUID } from 'node:crypto'
import { finished } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { Pool } from 'undici'
import { toUnixSeconds } from '@/core/time'
import type { RuleInput } from '@/policy/rules/schema'
import { challenge, offer, SELLER_HOST } from '@/testing/challenges'
import type { Installation } from './bench'
import { measure, measureAuthorize } from './load'
import { seedTenant } from './seed'

/** Runs for so many seconds, and gives the number of requests that it made. */
export type Load = (seconds: number) => Promise<number>
export type PrepareLoad = (installation: Installation) => Promise<Load> | Load

const NESTED = Buffer.alloc(240 * 1024, '[')

const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index))

function authorizing(url: string, keys: string[], connections: number, paymentRequired?: object): Load {
  return async (seconds) =>
    (await measureAuthorize(url, keys, connections, seconds, paymentRequired)).latenciesMs.length
}

/** Sends requests for a time, and ignores their answers. */
function requesting(url: string, connections: number, request: () => Parameters<Pool['request']>[0]): Load {
  return async (seconds) => {
    const pool = new Pool(url, { connections })
    const send = async (): Promise<void> => finished((await pool.request(request())).body.resume())
    return (await measure(connections, seconds, send).finally(() => pool.close())).latenciesMs.length
  }
}

function postingNested(url: string, path: string): Load {
  return requesting(url, 64, () => ({
    path,
    method: 'POST',
    headers: {
      origin: url,
      'content-type': 'application/json',
      'stripe-signature': `t=${toUnixSeconds(new Date())},v1=${'0'.repeat(64)}`,
    },
    body: NESTED,
  }))
}

/** Each limit covers the seller's host last, and counts for each payee. The first offer is the cheapest. */
async function withManyOffers({ url, services }: Installation, offers: number, connections: number): Promise<Load> {
  const limits = times(50, (limit): RuleInput => ({
    name: `limit-${limit}`,
    when: { hosts: [...times(99, (host) => `*.host-${limit}-${host}.example.org:8443`), SELLER_HOST] },
    then: { action: 'limit', maxUsd: '1000000', window: 'day', per: 'payee' },
  }))
  const others = times(offers - 1, (index) =>
    offer({ amount: '20000', payTo: `0x${`${index + 1}`.padStart(40, 'a')}` }),
  )
  return authorizing(url, [(await seedTenant(services, limits)).key], connections, challenge([offer(), ...others]))
}

async function seedTenants({ services }: Installation, count: number): Promise<{ id: string; key: string }[]> {
  const tenants = []
  while (tenants.length < count) tenants.push(await seedTenant(services))
  return tenants
}

async function withManyTenants(installation: Installation): Promise<Load> {
  const keys = (await seedTenants(installation, 200)).map(({ key }) => key)
  return authorizing(installation.url, keys, 600)
}

/** Holds other organizations' locks. Their agents keep asking, and are told that the ledger is busy. */
async function withHeldLocks(installation: Installation): Promise<Load> {
  const tenants = await seedTenants(installation, 10)
  return async (seconds) => {
    const holder = await installation.services.pool.connect()
    await holder.query('BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0')
    await holder.query('SELECT FROM ledgers WHERE organization_id = ANY($1) FOR UPDATE', [tenants.map(({ id }) => id)])
    const asking = tenants.map(({ key }) =>
      measure(1, seconds, () => measureAuthorize(installation.url, [key], 1, 0.001).catch(() => undefined)),
    )
    await sleep(seconds * 1000)
    await holder.query('ROLLBACK').finally(() => holder.release())
    return (await Promise.all(asking)).reduce((sum, { latenciesMs }) => sum + latenciesMs.length, 0)
  }
}

/** Each caller starts a download, reads it and starts the next. */
const downloading: PrepareLoad = ({ url }) =>
  requesting(url, 64, () => ({ path: '/budgetbrake-mcp.mjs', method: 'GET' }))

const guessingKeys: PrepareLoad = ({ url }) =>
  requesting(url, 256, () => ({
    path: `/api/agent/${times(100, () => 'whoami').join()}?batch=1`,
    method: 'GET',
    headers: { authorization: `Bearer bb_agent_${randomUUID()}` },
  }))

export const CARD_LOADS: Record<string, PrepareLoad> = {
  'authorize in the same organization': ({ url, seeded }) => authorizing(url, seeded.keys, 64),
  '50 limits of 100 hosts, 500 offers': (installation) => withManyOffers(installation, 500, 8),
  'nested JSON at the webhook': ({ url, seeded }) =>
    postingNested(url, `/api/webhooks/stripe/${seeded.organizationId}`),
  'nested JSON at the dashboard': ({ url }) => postingNested(url, '/api/trpc/invitations.accept'),
  '200 organizations pay': withManyTenants,
  '10 locks are held': withHeldLocks,
  // Just under the size from which the front door leaves a call to the worker.
  '50 limits, 120 offers, 64 connections': (installation) => withManyOffers(installation, 120, 64),
  "downloads of the MCP server's file": downloading,
  'batches under made-up keys': guessingKeys,
}
