import { RateLimiterMemory } from 'rate-limiter-flexible'
import { z } from 'zod'
import { fault } from '@/core/errors'
import { requireSlack } from '../plans/entitlements'
import { ownerProcedure } from '../procedures/builders'
import { channelKindSchema, HEALTHY, send, wakeChannel } from './channels/channel'
import { writeTest } from './messages/write-message'
import { readWriter } from './messages/writer'
import type { FailureView } from './view'

const TESTS_PER_HOUR = 10

export const test = ownerProcedure
  .input(z.strictObject({ channel: channelKindSchema }))
  .mutation(async ({ ctx, input }): Promise<{ failure: FailureView | null }> => {
    const { services, organizationId, actor } = ctx
    const key = { organizationId, kind: input.channel }
    if (key.kind === 'slack') await requireSlack(services, organizationId)
    const channel = await ctx.db.notificationChannel.findUnique({ where: { organizationId_kind: key } })
    if (!channel) throw fault('conflict', 'channel_off', 'This channel is not turned on.')
    // Apart from the channel's own limit, so that tests never keep a notice waiting.
    const limiter = services.once(
      'limit/tests',
      () => new RateLimiterMemory({ points: TESTS_PER_HOUR, duration: 3600 }),
    )
    if ((await limiter.penalty(organizationId)).consumedPoints > TESTS_PER_HOUR)
      throw fault('busy', 'too_many_tests', `An organization can send ${TESTS_PER_HOUR} test messages an hour.`)

    const failure = await send(services, channel, writeTest(await readWriter(ctx, await ctx.ledger.now())))
    return services.ledger.record(organizationId, async (tx) => {
      const data = failure ? { failedAt: tx.now, failureCode: failure.code, failureDetail: failure.detail } : HEALTHY
      await tx.db.notificationChannel.updateMany({ where: { ...key, encryptedUrl: channel.encryptedUrl }, data })
      if (!failure) await wakeChannel(tx.db, key)
      tx.audit({ type: 'notifications.test_sent', actor, data: { channel: key.kind, failure: failure?.code ?? null } })
      return { failure: failure ? { at: tx.now.toISOString(), code: failure.code, detail: failure.detail } : null }
    })
  })
