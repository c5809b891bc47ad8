import { seal } from '@/rails/decision-webhook/call'
import { noInputSchema, ownerProcedure } from '../procedures/builders'
import { newSigningSecret, requireWebhook } from './store'
import { describeWebhook } from './view'

export const rotateSecret = ownerProcedure.input(noInputSchema).mutation(({ ctx }) =>
  ctx.ledger.change(async (tx): Promise<{ secret: string }> => {
    const { db, organizationId } = tx
    const { settings } = ctx.services
    const webhook = await requireWebhook(db, organizationId)
    const secret = newSigningSecret()
    const encryptedSecret = seal(settings, organizationId, 'secret', secret)
    await db.decisionWebhook.update({ where: { organizationId }, data: { encryptedSecret } })
    tx.audit({ type: 'webhook.secret_rotated', actor: ctx.actor, data: describeWebhook(settings, webhook) })
    return { secret }
  }),
)
