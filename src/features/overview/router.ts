import { router } from '../procedures/trpc'
import { get } from './get-overview'

export const overviewRouter = router({ get })
