import { router } from '../procedures/trpc'
import { list } from './list-events'

export const auditRouter = router({ list })
