import { router } from '../procedures/trpc'
import { decide } from './decide'
import { get } from './get-mandate'
import { list } from './list-mandates'
import { revoke } from './revoke'

export const mandatesRouter = router({ list, get, decide, revoke })
