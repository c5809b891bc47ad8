import { backtestRule } from '../backtest/backtest-rule'
import { router } from '../procedures/trpc'
import { list } from './list-rules'
import { versions } from './list-versions'
import { create, remove, update } from './save-rule'

export const rulesRouter = router({ list, create, update, delete: remove, versions, backtest: backtestRule })
