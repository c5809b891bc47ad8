import { SYSTEM } from '@/core/audit'
import { addMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '@/core/time'
import type { Notice, NotificationChannel, Prisma, UnsentNotice } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import { entitlementsOf } from '../plans/entitlements'
import {
  CHANNEL_LIMITS,
  type ChannelKey,
  type Failure,
  HEALTHY,
  messagesAllowedNow,
  nextMessageAt,
  wakeChannel,
} from './channels/channel'
import { readOwnerEmails, sendEmail } from './channels/email'
import { sendToSlack } from './channels/slack'
import { formatTime, type Message, readWriter, type Writer } from './messages/message'
import { type AnyNotice, writeDigest, writeMessage } from './messages/write-message'

const FIRST_RETRY_MS = 2 * SECOND_MS
const LONGEST_RETRY_MS = 5 * MINUTE_MS
const REFUSALS_BEFORE_DIGEST = 3

type Changes = Partial<Omit<NotificationChannel, keyof ChannelKey>>

/** Sends a channel's next message, unless another server holds its lease. Returns whether to call again at once. */
export async function sendNext(services: Services, key: ChannelKey): Promise<boolean> {
  const { db, ledger } = services
  const now = await ledger.now()
  const { leaseMs } = CHANNEL_LIMITS[key.kind]
  const leasedUntil = addMs(now, leaseMs)
  const isDue = ['leasedUntil', 'retryAt'].map((field) => ({ OR: [{ [field]: null }, { [field]: { lte: now } }] }))
  const [channel] = await db.notificationChannel.updateManyAndReturn({
    where: { ...key, AND: isDue, unsent: { some: {} } },
    data: { leasedUntil },
  })
  if (!channel) return false
  // Schedule a job for the end of the lease, which takes over if this server dies.
  await wakeChannel(db, key, leaseMs)

  const changes = await sendUnderLease(services, channel, now)
  const leased = { ...key, leasedUntil }
  // Store the result only if the URL is unchanged: a failure of the old URL says nothing about a new one.
  const { count } = await db.notificationChannel.updateMany({
    where: { ...leased, encryptedUrl: channel.encryptedUrl },
    data: { ...changes, leasedUntil: null },
  })
  if (count === 0) await db.notificationChannel.updateMany({ where: leased, data: { leasedUntil: null } })
  if (count === 0 || !changes.retryAt) return true
  await wakeChannel(db, key, changes.retryAt.getTime() - (await ledger.now()).getTime())
  return false
}

async function sendUnderLease(services: Services, channel: NotificationChannel, now: Date): Promise<Changes> {
  const { db, ledger, log } = services
  const { organizationId, kind } = channel
  const key = { organizationId, kind }
  // The organization's plan has no Slack. Drop the notices, but keep the URL for a later upgrade.
  if (kind === 'slack' && !(await entitlementsOf(services, organizationId)).slack) {
    await db.unsentNotice.deleteMany({ where: key })
    return HEALTHY
  }
  const recent = channel.sentAt.filter((time) => addMs(time, HOUR_MS) > now)
  const room = messagesAllowedNow(kind, recent, now)
  if (room === 0) return { retryAt: nextMessageAt(kind, recent, now) }

  const writer = await readWriter({ db, organizationId }, now)
  const backlog = await readUnsent(writer, key)
  const next = chooseMessage(writer, channel, backlog, room)
  if (!next) return {}
  const followedAt = nextMessageAt(kind, [...recent, now], now)
  const footer = followedAt > now ? writer.words.gathering(formatTime(followedAt)) : undefined

  // Count the message before sending it: it can arrive even if the answer is lost or this server dies.
  const { count } = await db.notificationChannel.updateMany({
    where: { ...key, leasedUntil: channel.leasedUntil },
    data: { sentAt: [...recent, now] },
  })
  if (count === 0) return {}
  const failure = await send(services, channel, { ...next.message, footer })
  if (!failure) {
    await db.unsentNotice.deleteMany({ where: { ...key, noticeId: { in: next.noticeIds } } })
    return HEALTHY
  }
  log.warn({ ...key, ...failure }, 'A notice could not be sent, and will be tried again')
  await auditFailure(services, channel, failure, backlog.listed)
  const changes = afterFailure(channel, failure, await ledger.now())
  return failure.code === 'timeout' ? changes : { ...changes, sentAt: recent }
}

function chooseMessage(
  writer: Writer,
  { failures, failureCode }: NotificationChannel,
  { listed, unlistedIds }: Backlog,
  room: number,
): { message: Message; noticeIds: string[] } | undefined {
  const [first] = listed
  if (!first) return undefined
  // After repeated refusals send a digest. It has no outside text, so a content filter cannot block the queue.
  const isRefused = failureCode === 'refused' && failures >= REFUSALS_BEFORE_DIGEST
  if (listed.length <= room && !isRefused) return { message: first.message, noticeIds: [first.noticeId] }
  const messages = listed.map(({ message }) => message)
  return {
    message: writeDigest(writer, messages, unlistedIds.length),
    noticeIds: [...listed.map(({ noticeId }) => noticeId), ...unlistedIds],
  }
}

function afterFailure(
  { failures }: NotificationChannel,
  { code, detail, retryAfterMs = 0 }: Failure,
  now: Date,
): Changes {
  const backoffMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS)
  const retryAt = addMs(now, Math.max(backoffMs, Math.min(retryAfterMs, HOUR_MS)))
  return { failures: failures + 1, retryAt, failedAt: now, failureCode: code, failureDetail: detail }
}

/** Sends one message over a channel. Returns why it failed, or undefined if it was delivered. */
export async function send(
  { db, settings }: Services,
  channel: NotificationChannel,
  message: Message,
): Promise<Failure | undefined> {
  if (channel.kind === 'slack') return sendToSlack(settings, channel, message)
  return sendEmail(settings, await readOwnerEmails({ db, organizationId: channel.organizationId }), message)
}

const MAX_READ = 5000
/** The most notices listed in a digest. A Slack message can have 50 blocks. */
const MAX_LISTED = 40
const DECISION_KINDS: AnyNotice['kind'][] = ['approval', 'mandate']

export interface Unsent {
  noticeId: string
  notice: AnyNotice
  message: Message
  failureAudited: boolean
}

export interface Backlog {
  /** Approvals and mandates first, then alerts, each oldest first. */
  listed: Unsent[]
  unlistedIds: string[]
}

function needsDecision({ kind }: AnyNotice): boolean {
  return DECISION_KINDS.includes(kind)
}

/** Reads a channel's unsent notices and writes their messages. Deletes the notices that are outdated. */
async function readUnsent(writer: Writer, key: ChannelKey): Promise<Backlog> {
  const { db } = writer
  const forDecision = { OR: DECISION_KINDS.map((kind) => ({ content: { path: ['kind'], equals: kind } })) }
  const read = (notice: Prisma.NoticeWhereInput): Promise<(UnsentNotice & { notice: Pick<Notice, 'content'> })[]> =>
    db.unsentNotice.findMany({
      where: { ...key, notice },
      include: { notice: { select: { content: true } } },
      orderBy: { noticeId: 'asc' },
      take: MAX_READ,
    })
  // Two queries, so that a flood of alerts cannot keep an approval out of the next message.
  const rows = [...(await read(forDecision)), ...(await read({ NOT: forDecision }))]
  const unsent = rows.map((row) => ({ ...row, notice: row.notice.content as unknown as AnyNotice }))
  const backlog: Backlog = { listed: [], unlistedIds: [] }
  for (const row of unsent) {
    if (backlog.listed.length === MAX_LISTED) {
      backlog.unlistedIds.push(row.noticeId)
      continue
    }
    const message = await writeMessage(writer, row.notice)
    if (message) backlog.listed.push({ ...row, message })
    else await db.unsentNotice.deleteMany({ where: { ...key, noticeId: row.noticeId } })
  }
  return backlog
}

function idsOf(notice: AnyNotice): { approvalId?: string; mandateId?: string } {
  if (notice.kind === 'approval') return { approvalId: notice.approvalId }
  return notice.kind === 'mandate' ? { mandateId: notice.mandateId } : {}
}

/** Audits a failed send once for each approval or mandate that it delays. All alerts share one audit event. */
async function auditFailure(
  { ledger }: Services,
  { organizationId, kind, failures }: NotificationChannel,
  { code, detail }: Failure,
  delayed: Unsent[],
): Promise<void> {
  const unaudited = delayed.filter(
    ({ notice, failureAudited }, index) =>
      !failureAudited && (needsDecision(notice) || (index === 0 && failures === 0)),
  )
  if (unaudited.length === 0) return
  await ledger.record(organizationId, async (tx) => {
    const where = { organizationId, kind, noticeId: { in: unaudited.map(({ noticeId }) => noticeId) } }
    await tx.db.unsentNotice.updateMany({ where, data: { failureAudited: true } })
    for (const { notice } of unaudited) {
      const ids = idsOf(notice)
      tx.audit({
        type: 'approval.notification_failed',
        actor: SYSTEM,
        subjectId: ids.approvalId ?? ids.mandateId,
        data: { channel: kind, kind: notice.kind, failure: code, detail, ...ids },
      })
    }
  })
}
