import { router } from '../procedures/trpc'
import { get } from './get-plan'

export const plansRouter = router({ get })
