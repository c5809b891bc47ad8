import { backtestPolicy } from '../backtest/procedures'
import { keysRouter } from '../keys/router'
import { router } from '../procedures/trpc'
import { archive } from './archive-agent'
import { create } from './create-agent'
import { freeze, unfreeze } from './freeze-agent'
import { get } from './get-agent'
import { list } from './list-agents'
import { versions } from './list-versions'
import { setPolicyProcedure } from './set-policy'
import { setWalletProcedure } from './set-wallet'
import { update } from './update-agent'

export const agentsRouter = router({
  list,
  get,
  create,
  update,
  setPolicy: setPolicyProcedure,
  backtestPolicy,
  versions,
  setWallet: setWalletProcedure,
  freeze,
  unfreeze,
  archive,
  keys: keysRouter,
})
