import type { NotificationChannel } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import { lastCharactersOf } from './change-channels'
import { readOwnerEmails } from './channels/email'
import type { FailureCode } from './channels/failure'
import { slackUrlOf } from './channels/slack'

export interface FailureView {
  at: string
  code: FailureCode
  detail: string | null
}

export interface NotificationsView {
  slack: { lastCharacters: string; lastFailure: FailureView | null } | null
  /** `available` where the operator has set SMTP. */
  email: { available: boolean; enabled: boolean; recipients: string[]; lastFailure: FailureView | null }
}

function lastFailureOf(channel: NotificationChannel | undefined): FailureView | null {
  if (!channel?.failedAt) return null
  return { at: channel.failedAt.toISOString(), code: channel.failureCode as FailureCode, detail: channel.failureDetail }
}

export async function readNotifications(
  { db, settings }: Services,
  organizationId: string,
): Promise<NotificationsView> {
  const channels = await db.notificationChannel.findMany({ where: { organizationId } })
  const slack = channels.find(({ kind }) => kind === 'slack')
  const email = channels.find(({ kind }) => kind === 'email')
  return {
    slack: slack
      ? { lastCharacters: lastCharactersOf(slackUrlOf(settings.secret, slack)), lastFailure: lastFailureOf(slack) }
      : null,
    email: {
      available: settings.smtpUrl !== undefined,
      enabled: email !== undefined,
      recipients: await readOwnerEmails({ db, organizationId }),
      lastFailure: lastFailureOf(email),
    },
  }
}
