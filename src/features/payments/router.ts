import { router } from '../procedures/trpc'
import { getDenial } from './get-denial'
import { get } from './get-payment'
import { listDenials } from './list-denials'
import { list } from './list-payments'
import { markSeen } from './mark-seen'
import { resolveRefund } from './resolve-refund'

export const paymentsRouter = router({
  list,
  get,
  markSeen,
  resolveRefund,
  denials: { list: listDenials, get: getDenial },
})
