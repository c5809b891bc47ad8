import { router } from '../procedures/trpc'
import { getDenial } from './get-denial'
import { get } from './get-payment'
import { listDenials } from './list-denials'
import { list } from './list-payments'

export const paymentsRouter = router({ list, get, denials: { list: listDenials, get: getDenial } })
