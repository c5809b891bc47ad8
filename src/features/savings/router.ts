import { router } from '../procedures/trpc'

export const savingsRouter = router({})
