import { router } from '../procedures/trpc'
import { addKnown } from './add-known-payee'
import { block } from './block-payee'
import { listBlocked } from './list-blocked-payees'
import { listKnown } from './list-known-payees'
import { removeKnown } from './remove-known-payee'
import { unblock } from './unblock-payee'

export const payeesRouter = router({
  known: { list: listKnown, add: addKnown, remove: removeKnown },
  blocked: { list: listBlocked, add: block, remove: unblock },
})
