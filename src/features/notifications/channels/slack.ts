import { SECOND_MS } from '@/core/time'
import type { NotificationChannel } from '@/generated/prisma/client'
import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'
import { type Message, shorten } from '../messages/message'
import type { Failure } from './channel'

const TIMEOUT_MS = 10 * SECOND_MS
const MAX_HEADER_CHARACTERS = 150
const MAX_FIELD_CHARACTERS = 2000

export function encryptSlackUrl(secret: string, organizationId: string, url: string): string {
  return encrypt(secret, url, `slack ${organizationId}`)
}

export function slackUrlOf(secret: string, { organizationId, encryptedUrl }: NotificationChannel): string {
  return decrypt(secret, encryptedUrl ?? '', `slack ${organizationId}`)
}

const plain = (text: string): object => ({ type: 'plain_text', text, emoji: false })
const markup = (text: string): object => ({ type: 'mrkdwn', text, verbatim: true })

function toField(values: string[]): object {
  const lines = values.map((value) => (values.length > 1 ? `• ${value}` : value)).join('\n')
  const escaped = lines.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
  return plain(shorten(escaped, MAX_FIELD_CHARACTERS).replace(/&[a-z]*…$/, '…'))
}

/** Slack reads `text` and `mrkdwn` as markup, so only our own words go there. */
function toPayload({ headline, facts, items = [], links, footer }: Message, publicUrl: string): object {
  const buttons = links.map(({ label, path }) => ({ type: 'button', text: plain(label), url: publicUrl + path }))
  const blocks = [
    { type: 'header', text: plain(shorten(headline, MAX_HEADER_CHARACTERS)) },
    ...facts.map(({ label, values }) => ({ type: 'section', fields: [markup(`*${label}*`), toField(values)] })),
    ...items.map(({ label, path }) => ({ type: 'section', text: markup(`<${publicUrl}${path}|${label}>`) })),
    { type: 'actions', elements: buttons },
    ...(footer ? [{ type: 'context', elements: [plain(footer)] }] : []),
  ]
  return { text: headline, blocks, unfurl_links: false, unfurl_media: false }
}

export async function sendToSlack(
  { secret, slackOrigin, publicUrl }: Settings,
  channel: NotificationChannel,
  message: Message,
): Promise<Failure | undefined> {
  const url = slackOrigin + new URL(slackUrlOf(secret, channel)).pathname
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  const body = JSON.stringify(toPayload(message, publicUrl))
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal }).catch(
    () => undefined,
  )
  if (!response) return { code: signal.aborted ? 'timeout' : 'unreachable', detail: null }
  const answer = await response.text().catch(() => '')
  if (response.ok) return undefined
  const detail = /^[a-z_]{1,64}$/.test(answer) ? answer : `HTTP ${response.status}`
  if (response.status !== 429) return { code: response.status >= 500 ? 'server_error' : 'refused', detail }
  return { code: 'rate_limited', detail, retryAfterMs: Number(response.headers.get('retry-after')) * SECOND_MS || 0 }
}
