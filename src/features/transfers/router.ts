import { router } from '../procedures/trpc'
import { list } from './list-transfers'
import { markExpected } from './mark-expected'

export const transfersRouter = router({ list, markExpected })
