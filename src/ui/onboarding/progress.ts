import { isFunded } from '../agents/connect/fund-wallet'
import type { Outputs } from '../api/client'

export type Onboarding = Outputs['onboarding']['get']

export const STEPS = ['agent', 'wallet', 'funds', 'client', 'payment'] as const
export type StepName = (typeof STEPS)[number]

/** Which steps are done. */
export type Progress = Record<StepName, boolean>

export function progressOf({ agent, firstPaymentId }: Onboarding): Progress {
  return {
    agent: agent !== null,
    wallet: agent?.walletMode === 'gateway' || Boolean(agent?.walletAddress),
    funds: agent?.wallets.some(isFunded) ?? false,
    client: agent?.isConnected ?? false,
    payment: firstPaymentId !== null,
  }
}

/** A faucet can be slow, so whoever has connected without funds is not sent back for them. */
export function nextStep(progress: Progress): StepName {
  return STEPS.find((step) => !progress[step] && !(step === 'funds' && progress.client)) ?? 'payment'
}
