import { router } from '../procedures/trpc'
import { decide } from './decide'
import { get } from './get-approval'
import { list } from './list-approvals'
import { pendingCount } from './pending'

export const approvalsRouter = router({ list, get, pendingCount, decide })
