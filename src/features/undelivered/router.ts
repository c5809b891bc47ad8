import { router } from '../procedures/trpc'

export const undeliveredRouter = router({})
