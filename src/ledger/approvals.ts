import { sumBy } from 'es-toolkit/bigint'
import { type Actor, SYSTEM } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { newId } from '@/core/ids'
import { addMs, MINUTE_MS } from '@/core/time'
import type { Approval, ApprovalStatus } from '@/generated/prisma/client'
import type { Books } from './books/books'
import { approvalNeed, defineRowsNeed, knownPayeeNeed, type Payee } from './books/needs'
import { APPROVALS } from './books/tables'
import { describeTerms, type Paid, payeesOf } from './payment'

const APPROVAL_USE_MINUTES = 10
export const DENIAL_LIFETIME_MINUTES = 60
// The inbox's limits count groups: approvals with one `groupKey` are one item for a person.
export const MAX_GROUPS_PER_AGENT = 5
export const MAX_GROUPS_PER_ORGANIZATION = 20
export const MAX_APPROVALS_PER_GROUP = 100

/** Every approval that is pending, or approved and unused, whether or not its time has run out. */
const OPEN_APPROVALS = defineRowsNeed('openApprovals', {}, [
  APPROVALS,
  "organization_id = $1 AND status IN ('pending', 'approved') AND payment_id IS NULL",
])({})

/** An approval's effective status. The sweep stores an expiry only some time after it happens. */
export function approvalStatusAt(
  approval: Pick<Approval, 'status' | 'expiresAt' | 'paymentId'>,
  now: Date,
): ApprovalStatus {
  const canExpire = approval.status !== 'denied' && approval.paymentId === null
  return canExpire && approval.expiresAt <= now ? 'expired' : approval.status
}

/** Pending, or approved and not yet used. */
export function isLive(approval: Approval, now: Date): boolean {
  const status = approvalStatusAt(approval, now)
  return status === 'pending' || (status === 'approved' && approval.paymentId === null)
}

type Ending = 'approved' | 'denied' | 'expired'

/** Why an approval's status changed, if no person decided it. */
export type ApprovalCause =
  'timed_out' | 'terms_changed' | 'key_revoked' | 'agent_archived' | 'payee_known' | 'hold_gone' | 'restored'

const MINUTES_IN_FORCE = { approved: APPROVAL_USE_MINUTES, denied: DENIAL_LIFETIME_MINUTES }

export function setApprovalStatus(
  books: Books,
  approval: Approval,
  status: Ending,
  actor: Actor,
  why: { cause?: ApprovalCause; note?: string },
): void {
  const { now } = books
  if (status === 'expired') {
    books.approvals.update(approval, { status, expiresAt: approval.expiresAt < now ? approval.expiresAt : now })
  } else {
    const expiresAt = addMs(now, MINUTES_IN_FORCE[status] * MINUTE_MS)
    books.approvals.update(approval, { status, expiresAt, decidedAt: now, decidedBy: actor, note: why.note ?? null })
  }
  books.audit({
    type: `approval.${status}`,
    actor,
    agentId: approval.agentId,
    subjectId: approval.id,
    data: { approvalId: approval.id, ...describeTerms(approval), holds: approval.holds, ...why },
  })
}

export interface Verdict {
  id: string
  decision: 'approve' | 'deny'
  note?: string
}

function requireApproval(books: Books, id: string): Approval {
  const approval = books.approvals.get(id)
  if (!approval) throw notFound('approval')
  return approval
}

/**
 * Applies a person's decision to the named approvals only, since more may have joined their group unseen. For the same
 * reason the payee does not become known until the first approved payment is made. Approvals that are no longer pending
 * are skipped. If none is pending this throws, so the second of two concurrent approvers is told.
 */
export async function decideApproval(
  books: Books,
  { id, alongWith = [], decision, note }: Verdict & { alongWith?: string[] },
  actor: Actor,
): Promise<{ approval: Approval; decidedIds: string[] }> {
  const ids = [...new Set([id, ...alongWith])]
  await books.load(ids.map((named) => approvalNeed({ id: named })))
  const approval = requireApproval(books, id)
  const waiting = ids
    .map((named) => requireApproval(books, named))
    .filter((named) => approvalStatusAt(named, books.now) === 'pending')
  if (waiting.length === 0) {
    const status = approvalStatusAt(approval, books.now)
    if (status === 'expired') throw fault('conflict', 'approval_expired', 'This approval has expired.')
    throw fault('conflict', 'already_decided', `This payment was already ${status}.`)
  }

  for (const held of waiting)
    setApprovalStatus(books, held, decision === 'approve' ? 'approved' : 'denied', actor, { note })
  return { approval, decidedIds: waiting.map((held) => held.id) }
}

/** Expires the matching pending or unused approvals, and returns how many there were. */
export async function endApprovals(
  books: Books,
  matches: (approval: Approval) => boolean,
  cause: ApprovalCause,
  actor: Actor,
): Promise<number> {
  await books.load([OPEN_APPROVALS])
  const isOpen = ({ status, paymentId }: Approval): boolean =>
    (status === 'pending' || status === 'approved') && !paymentId
  const ended = books.approvals.filter((approval) => isOpen(approval) && matches(approval))
  for (const approval of ended) setApprovalStatus(books, approval, 'expired', actor, { cause })
  return ended.length
}

type Terms = Paid & Pick<Approval, 'host' | 'network'>

/** The group key for payments that are held only for a new payee and that have the same payees. */
export function groupKeyOfPayees(terms: Terms): string {
  return `${terms.host} ${terms.network} ${payeesOf(terms).sort().join(' ')}`
}

export function payeesToKnow(terms: Terms): Payee[] {
  const { host, network, payTo } = terms
  if (!host || !network || !payTo) throw new Error('Only a payment on a chain has a payee to know')
  return payeesOf(terms).map((address) => ({ host, network, address }))
}

/** Lets an approval be used again, since the payment that used it came to nothing. */
export async function returnApproval(books: Books, id: string): Promise<Approval> {
  await books.load([approvalNeed({ id })])
  const approval = requireApproval(books, id)
  books.approvals.update(approval, { paymentId: null })
  return approval
}

export async function loadPending(books: Books): Promise<Approval[]> {
  await books.load([OPEN_APPROVALS])
  return books.approvals.filter((approval) => approvalStatusAt(approval, books.now) === 'pending')
}

export async function hasRoom(books: Books, agentId: string, groupKey: string): Promise<boolean> {
  const pending = await loadPending(books)
  const groupsWithIt = (approvals: Approval[]): number =>
    new Set([groupKey, ...approvals.map((other) => other.groupKey)]).size
  return (
    groupsWithIt(pending) <= MAX_GROUPS_PER_ORGANIZATION &&
    groupsWithIt(pending.filter((other) => other.agentId === agentId)) <= MAX_GROUPS_PER_AGENT &&
    pending.filter((other) => other.groupKey === groupKey).length < MAX_APPROVALS_PER_GROUP
  )
}

/**
 * Marks a payee as known, and approves the payments that were held only for it. Each is judged again on retry. The
 * approver is the system, since whoever added the payee may never have seen those payments.
 */
export async function learnPayee(
  books: Books,
  payee: Payee,
  source: 'admin' | 'approval',
  actor: Actor,
): Promise<void> {
  const { host, network, address } = payee
  await books.load([knownPayeeNeed({ host, network, address }), OPEN_APPROVALS])
  if (books.knows(payee)) return
  const id = newId('payee')
  books.addPayee({ id, organizationId: books.organizationId, host, network, address, source, createdAt: books.now })
  books.audit({ type: 'payee.added', actor, subjectId: id, data: { host, network, address, source } })
  for (const approval of await loadPending(books)) {
    if (approval.host !== host || approval.network !== network || !payeesOf(approval).includes(address)) continue
    if (approval.groupKey !== groupKeyOfPayees(approval)) continue
    const payees = payeesToKnow(approval)
    await books.load(payees.map(knownPayeeNeed))
    if (payees.every((other) => books.knows(other)))
      setApprovalStatus(books, approval, 'approved', SYSTEM, { cause: 'payee_known' })
  }
}

// A card purchase or a refund has no one request to recognize: the same money can be asked for again as another amount,
// or in parts. So a person's denial stands against that amount or more, at that merchant or on that charge, until it
// expires. No mandate, change of policy or other approval overrides it.

/** An amount already allowed on the same card authorization, or refunded on the same charge. */
export interface EarlierPart {
  at: Date
  micros: bigint
}

export interface StandingDenial {
  /** The denial that the amount falls under. */
  denied?: Approval
  /** Set instead of `denied` if a person also approved this exact amount, and that approval is unused. */
  exception?: Approval
}

/** `approvals` are the agent's for this card and merchant, or for this charge. */
export function findStandingDenial(
  approvals: Approval[],
  micros: bigint,
  parts: EarlierPart[],
  now: Date,
): StandingDenial {
  const totalSince = (since: Date): bigint => micros + sumBy(parts, (part) => (part.at >= since ? part.micros : 0n))
  const denials = approvals.filter(
    ({ status, expiresAt, amountMicros, createdAt }) =>
      status === 'denied' && expiresAt > now && totalSince(createdAt) >= amountMicros,
  )
  if (denials.length === 0) return {}
  const ofThisAmount = ({ amountMicros }: Approval): boolean => amountMicros === micros
  const exception = approvals.find((one) => one.status === 'approved' && isLive(one, now) && ofThisAmount(one))
  return exception && !denials.some(ofThisAmount) ? { exception } : { denied: denials[0] }
}
