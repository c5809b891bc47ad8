import type { z } from 'zod'
import type { StripePermission } from '@/rails/stripe/permissions'
import type { StripeAccount } from './account'
import { StripeApiError } from './errors'

export type Work = () => object | Promise<object>

export interface Endpoint {
  method: 'GET' | 'POST'
  path: string
  /** What a restricted key needs. Stripe's test helpers take the secret key here. */
  permission: StripePermission | 'event_read' | 'test_helpers'
  /** Checks the parameters, and gives the work without doing it. */
  prepare(account: StripeAccount, params: unknown, id: string): Work
}

export function endpoint<Params>(
  route: `${Endpoint['method']} /v1/${string}`,
  permission: Endpoint['permission'],
  schema: z.ZodType<Params>,
  run: (account: StripeAccount, params: Params, id: string) => ReturnType<Work>,
): Endpoint {
  const [method, path] = route.split(' ') as [Endpoint['method'], string]
  return {
    method,
    path,
    permission,
    prepare(account, params, id) {
      const parsed = schema.safeParse(params)
      if (parsed.success) return () => run(account, parsed.data, id)
      const errors = parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`)
      throw new StripeApiError(`Invalid parameters. ${errors.join('; ')}`)
    },
  }
}
