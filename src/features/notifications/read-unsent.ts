import type { ChannelKey } from './channels/channel'
import type { Message } from './messages/message'
import { type AnyNotice, writeMessage } from './messages/write-message'
import type { Writer } from './messages/writer'

const MAX_READ = 5000
/** Slack takes 50 blocks. */
const MAX_LISTED = 40

export interface Unsent {
  noticeId: string
  notice: AnyNotice
  message: Message
  failureAudited: boolean
}

export interface Backlog {
  /** First what waits for a decision, then by age. */
  listed: Unsent[]
  unlistedIds: string[]
}

export function needsDecision({ kind }: AnyNotice): boolean {
  return kind === 'approval' || kind === 'mandate'
}

/** Drops, on the way, what no longer waits for anyone. */
export async function readUnsent(writer: Writer, key: ChannelKey): Promise<Backlog> {
  const { db } = writer
  const rows = await db.unsentNotice.findMany({
    where: key,
    include: { notice: { select: { content: true } } },
    orderBy: { noticeId: 'asc' },
    take: MAX_READ,
  })
  const unsent = rows
    .map((row) => ({ ...row, notice: row.notice.content as unknown as AnyNotice }))
    .sort((a, b) => Number(needsDecision(b.notice)) - Number(needsDecision(a.notice)))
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
