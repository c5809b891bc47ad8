import { router } from '../procedures/trpc'

export const statementsRouter = router({})
