import { router } from '../procedures/trpc'
import { report } from './get-report'
import { summary } from './get-summary'
import { blocks } from './list-blocks'

export const savingsRouter = router({ report, summary, blocks })
