import { router } from '../procedures/trpc'

export const exposureRouter = router({})
