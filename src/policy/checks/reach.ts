import { findNetwork } from '@/core/networks'
import type { Denial, DecisionSettings } from '../decision'
import type { Spend } from '../spend'
import { checkSeller } from './seller'

/** Whether the agent may pay this way, there, and to them. */
export function checkReach(spend: Spend, settings: DecisionSettings): Denial[] {
  const { policy, blockedPayees } = settings
  const denials: Denial[] = []
  if (!policy.methods.includes(spend.method)) denials.push({ code: 'method_not_allowed' })
  denials.push(...checkSeller(spend, settings))
  if (spend.network !== undefined) {
    if (!policy.allowNetworks.some((id) => id === spend.network)) denials.push({ code: 'network_not_allowed' })
    const usdc = findNetwork(spend.network)?.usdc.address.toLowerCase()
    if (spend.asset !== undefined && spend.asset !== usdc) denials.push({ code: 'asset_not_allowed' })
  }
  if (spend.payees.some((payee) => blockedPayees.has(payee))) denials.push({ code: 'pay_to_denied' })
  return denials
}
