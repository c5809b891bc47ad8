import { permitsHost } from '@/core/hosts'
import { permitsPath } from '@/core/paths'
import type { Policy } from '@/policy/policy'
import { tempoOf } from '@/rails/mpp/policy'
import { toPolicyView } from '@/rails/policy'
import { isSame } from '../same'

export interface FieldChange {
  field: string
  from: unknown
  to: unknown
  loosens: boolean
}

/** Of an upper bound, where none is the highest. */
export function rises(before?: bigint | number, after?: bigint | number): boolean {
  return before !== undefined && (after === undefined || after > before)
}

/** Of a list that permits, where no list permits everything. */
function widens(
  before?: string[],
  after?: string[],
  permits = (entry: string, value: string) => entry === value,
): boolean {
  if (!before) return false
  return !after || after.some((value) => !before.includes(value) && !before.some((entry) => permits(entry, value)))
}

function widensTempo(before: Policy, after: Policy): boolean {
  const [from, to] = [tempoOf(before), tempoOf(after)]
  const isWider = from.network !== to.network || to.tokens.some((token) => !from.tokens.includes(token))
  return isWider && after.methods.includes('mpp.tempo')
}

type Test = (before: Policy, after: Policy) => boolean

// By every field of the view, so that a new one does not compile until it is judged here.
const LOOSENS: Record<keyof ReturnType<typeof toPolicyView>, Test> = {
  allowHosts: (before, after) => widens(before.allowHosts, after.allowHosts, permitsHost),
  // Tempo's network follows this list, unless the policy names one.
  allowNetworks: (before, after) =>
    widens(before.allowNetworks, after.allowNetworks) || (!after.tempo?.network && widensTempo(before, after)),
  tempo: widensTempo,
  methods: (before, after) => widens(before.methods, after.methods),
  maxUsdPerTx: (before, after) => rises(before.maxPerPaymentMicros, after.maxPerPaymentMicros),
  dailyCapUsd: (before, after) => rises(before.dailyCapMicros, after.dailyCapMicros),
  stepUpUsd: (before, after) => rises(before.stepUpMicros, after.stepUpMicros),
  verifiedSellersOnly: (_, after) => !after.verifiedSellersOnly,
  allowCatalogHosts: (_, after) => Boolean(after.allowCatalogHosts),
  signInHosts: (before, after) => widens(before.signInHosts ?? [], after.signInHosts ?? [], permitsHost),
  challenge: ({ challenge: before }, { challenge: after }) =>
    widens(before?.hosts, after?.hosts, permitsHost) ||
    widens(before?.pathPrefixes, after?.pathPrefixes, permitsPath) ||
    rises(before?.maxMicros, after?.maxMicros),
  velocity: ({ velocity: before }, { velocity: after }) =>
    rises(before?.maxPayments, after?.maxPayments) ||
    rises(before?.maxMicros, after?.maxMicros) ||
    (after?.windowSeconds ?? 0) < (before?.windowSeconds ?? 0),
}

/** The fields that differ. One that is not marked lets through no payment that was stopped before. */
export function comparePolicies(before: Policy, after: Policy): FieldChange[] {
  const [from, to] = [toPolicyView(before), toPolicyView(after)]
  return (Object.keys(LOOSENS) as (keyof typeof LOOSENS)[])
    .filter((field) => !isSame(from[field], to[field]))
    .map((field) => ({ field, from: from[field], to: to[field], loosens: LOOSENS[field](before, after) }))
}
