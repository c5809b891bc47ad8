import { z } from 'zod'
import { networkSchema } from '@/chains/schemas'
import { formatUsd } from '@/core/money'
import { type CatalogImport, ImportStatus, type Seller, type SellerEndpoint } from '@/generated/prisma/client'
import { isInstructionLike } from '@/policy/instruction-like'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import type { Scope } from '../agents/agent'
import { isoOrNull } from '../procedures/view'
import { changedPayees, offeredPayees, offersOf, pinsOf } from './endpoint'
import type { Problem } from './fetch-guarded'
import { type EndpointMethod, statusSchema } from './schemas'
import { findLimitRule, requireSeller } from './seller'

const errorSchema = z.object({ code: z.string(), message: z.string() })
const payeeSchema = z.object({ network: networkSchema, payTo: z.string() })

export const sellerViewSchema = z.object({
  id: z.string(),
  host: z.string(),
  status: statusSchema,
  payTo: z.record(z.string(), z.array(z.string())).describe('The pinned payees, by network'),
  rotatesPayTo: z.boolean(),
  endpointCount: z.int(),
  changedPayees: z.array(payeeSchema).describe('The payees that the seller asks for, and that are not pinned'),
  checkedAt: z.string().nullable(),
  problem: errorSchema.nullable().describe('Set if the last check found no endpoint that works'),
  createdAt: z.string(),
})
export type SellerView = z.infer<typeof sellerViewSchema>

const endpointViewSchema = z.object({
  url: z.string(),
  method: z.enum(['GET', 'POST']),
  description: z.string(),
  instructionLike: z.boolean(),
  offers: z.array(payeeSchema.extend({ amountUsd: z.string() })),
  checkedAt: z.string().nullable(),
  problem: errorSchema.nullable(),
})
type EndpointView = z.infer<typeof endpointViewSchema>

export const sellerDetailSchema = sellerViewSchema.extend({
  endpoints: z.array(endpointViewSchema),
  offeredPayees: z.array(payeeSchema.extend({ pinned: z.boolean() })),
  limitRule: z.object({ id: z.string(), name: z.string() }).nullable(),
})
export type SellerDetail = z.infer<typeof sellerDetailSchema>

export const importViewSchema = z.object({
  id: z.string(),
  url: z.string(),
  status: z.enum(ImportStatus),
  read: z.int(),
  total: z.int().nullable(),
  addedSellers: z.int(),
  addedEndpoints: z.int(),
  skipped: z.int(),
  problem: errorSchema.nullable(),
  createdAt: z.string(),
  finishedAt: z.string().nullable(),
})
export type ImportView = z.infer<typeof importViewSchema>

function problemOf(row: SellerEndpoint | CatalogImport): Problem | null {
  return row.problemCode ? { code: row.problemCode, message: row.problemMessage ?? '' } : null
}

/** `endpoints` must include every endpoint of the seller that was ever checked. */
export function toSellerView(seller: Seller, endpoints: SellerEndpoint[], endpointCount: number): SellerView {
  const { id, host, status, rotatesPayTo } = seller
  const lastMs = Math.max(...endpoints.map(({ checkedAt }) => checkedAt?.getTime() ?? 0))
  const last = endpoints.filter(({ checkedAt }) => checkedAt?.getTime() === lastMs)
  const errors = last.map(problemOf)
  return {
    id,
    host,
    status,
    payTo: pinsOf(seller),
    rotatesPayTo,
    endpointCount,
    changedPayees: changedPayees(seller, endpoints),
    checkedAt: isoOrNull(last[0]?.checkedAt),
    problem: errors.includes(null) ? null : (errors[0] ?? null),
    createdAt: seller.createdAt.toISOString(),
  }
}

function toEndpointView(endpoint: SellerEndpoint): EndpointView {
  const { url, method, description, checkedAt } = endpoint
  return {
    url,
    method: method as EndpointMethod,
    description,
    instructionLike: isInstructionLike(description),
    offers: offersOf(endpoint).map(({ amountMicros, network, payTo }) => ({
      network,
      payTo,
      amountUsd: formatUsd(BigInt(amountMicros)),
    })),
    checkedAt: isoOrNull(checkedAt),
    problem: problemOf(endpoint),
  }
}

export async function readSellerDetail(scope: Scope, id: string): Promise<SellerDetail> {
  const seller = await requireSeller(scope, id)
  const orderBy = [{ url: 'asc' as const }, { method: 'asc' as const }]
  const endpoints = await scope.db.sellerEndpoint.findMany({ where: { sellerId: id }, orderBy })
  return {
    ...toSellerView(seller, endpoints, endpoints.length),
    endpoints: endpoints.map(toEndpointView),
    offeredPayees: offeredPayees(endpoints).map((payee) => ({
      ...payee,
      pinned: pinsOf(seller)[payee.network]?.includes(payee.payTo) ?? false,
    })),
    limitRule: await findLimitRule(scope, seller.host),
  }
}

export function toImportView(row: CatalogImport): ImportView {
  const { id, status, total, addedSellers, addedEndpoints, skipped } = row
  return {
    id,
    url: resourceOf(new URL(row.url)),
    status,
    read: Math.min(row.nextOffset, total ?? Infinity),
    total,
    addedSellers,
    addedEndpoints,
    skipped,
    problem: problemOf(row),
    createdAt: row.createdAt.toISOString(),
    finishedAt: isoOrNull(row.finishedAt),
  }
}
