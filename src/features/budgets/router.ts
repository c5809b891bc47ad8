import { router } from '../procedures/trpc'
import { breakdown } from './breakdown'

export const budgetsRouter = router({ breakdown })
