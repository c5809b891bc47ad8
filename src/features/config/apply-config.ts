import type { Actor } from '@/core/audit'
import { errorCode, fault } from '@/core/errors'
import { withPrecount } from '@/ledger/limits/count-limit'
import type { Services } from '@/ledger/services'
import { confirmOutside, requireConfirmed } from './confirm'
import { MAX_SIZE, QUICK_SIZE } from './pause'
import { makeSizedPlan, planConfig, type SizedPlan } from './plan-config'
import { namingStep } from './plan/step'
import type { Config } from './schema'
import { readState } from './state'

export interface ApplyOptions {
  prune?: boolean
  refuseLoosening?: boolean
  /** Goes ahead even if cards may be declined meanwhile. */
  allowPause?: boolean
}

function requireAllowed({ changes, size, hasCards }: SizedPlan, options: ApplyOptions): void {
  const loosening = changes.find(({ loosens }) => loosens)
  if (loosening && options.refuseLoosening)
    throw fault('conflict', 'config_loosens', `${loosening.path} would be loosened, so nothing was changed.`)
  if (size > MAX_SIZE) {
    const message = `This apply has a size of ${size}, and the limit is ${MAX_SIZE}. Apply the file in parts.`
    throw fault('invalid', 'config_too_large', message)
  }
  if (size > QUICK_SIZE && hasCards && !options.allowPause) {
    const message =
      `This apply has a size of ${size}. Above ${QUICK_SIZE}, card payments may wait past Stripe's deadline and be ` +
      'declined. Apply the file in parts, or pass --allow-pause.'
    throw fault('conflict', 'config_would_pause', message)
  }
}

const TRANSACTION_EXPIRED = 'P2028'

function explainTimeout(error: unknown): never {
  if (errorCode(error) !== TRANSACTION_EXPIRED) throw error
  const message = 'The database did not finish this apply in time. Run plan to see what is left, and apply it in parts.'
  throw fault('busy', 'busy', message, error)
}

/** All or nothing. Gives the plan that it carried out, which is made under the lock. */
export async function applyConfig(
  services: Services,
  organizationId: string,
  actor: Actor,
  config: Config,
  options: ApplyOptions = {},
): Promise<SizedPlan> {
  const planOptions = { prune: options.prune, newTeamIds: new Map<string, string>() }
  // A first plan tells what can be done without the lock: asking Stripe and Coinbase, and summing limits.
  const first = await planConfig(services, organizationId, config, planOptions)
  if (first.steps.length === 0) return first
  requireAllowed(first, options)
  const confirmed = await confirmOutside(services, organizationId, first.steps)
  const rules = first.steps.flatMap((step) => step.rules ?? [])

  return withPrecount(services, organizationId, rules, (precount) =>
    services.ledger.change(organizationId, async (tx) => {
      const plan = makeSizedPlan(await readState(tx), config, { ...planOptions, now: tx.now })
      requireAllowed(plan, options)
      await requireConfirmed(tx, plan.steps, confirmed)
      for (const step of plan.steps) await namingStep(step, () => step.run({ tx, actor, precount, ...confirmed }))
      const [count, loosening] = [plan.changes.length, plan.changes.filter(({ loosens }) => loosens).length]
      const data = { count, loosening, pruned: Boolean(options.prune) }
      if (count > 0) tx.audit({ type: 'config.applied', actor, subjectId: organizationId, data })
      return plan
    }),
  ).catch(explainTimeout)
}
