import { router } from '../procedures/trpc'

export const plansRouter = router({})
