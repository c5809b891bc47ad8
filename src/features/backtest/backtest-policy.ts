import { policySchema } from '@/rails/policy'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { findHolder } from '../rules/holder'
import { replay } from './replay'

export const backtestPolicy = adminProcedure
  .input(byIdSchema.extend({ policy: policySchema }).strict())
  .query(async ({ ctx, input: { id, policy }, signal }) => {
    const holder = await findHolder(ctx, { scope: 'agent', scopeId: id })
    return replay(ctx, { holder, policyFor: () => policy, velocitySeconds: policy.velocity?.windowSeconds }, signal)
  })
