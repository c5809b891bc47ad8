import { formatUsd } from '@/core/money'
import type { CatalogImport, Seller, SellerEndpoint } from '@/generated/prisma/client'
import { isInstructionLike } from '@/policy/instruction-like'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import type { Scope } from '../agents/agent'
import { isoOrNull } from '../procedures/view'
import { changedPayees, offeredPayees, offersOf, pinsOf, type SellerPayee } from './endpoint'
import type { Problem } from './fetch-guarded'
import type { EndpointMethod, Pins } from './schemas'
import { findLimitRule, requireSeller } from './seller'

export interface SellerView extends Pick<Seller, 'id' | 'host' | 'status' | 'rotatesPayTo'> {
  payTo: Pins
  endpointCount: number
  /** Those that the seller asks for, and that its pins deny. */
  changedPayees: SellerPayee[]
  checkedAt: string | null
  /** Set where the last check found no endpoint that works. */
  problem: Problem | null
  createdAt: string
}

export interface EndpointView {
  url: string
  method: EndpointMethod
  description: string
  instructionLike: boolean
  offers: (SellerPayee & { amountUsd: string })[]
  checkedAt: string | null
  problem: Problem | null
}

export interface SellerDetail extends SellerView {
  endpoints: EndpointView[]
  offeredPayees: (SellerPayee & { pinned: boolean })[]
  limitRule: { id: string; name: string } | null
}

export interface ImportView extends Pick<
  CatalogImport,
  'id' | 'url' | 'status' | 'total' | 'addedSellers' | 'addedEndpoints' | 'skipped'
> {
  read: number
  problem: Problem | null
  createdAt: string
  finishedAt: string | null
}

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
