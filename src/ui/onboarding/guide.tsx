import { useTranslations } from 'next-intl'
import { Accordion } from 'radix-ui'
import { type ReactNode, useState } from 'react'
import { networksOf } from '@/rails/policy'
import type { AgentDetail } from '../agents/agent'
import { Balance, isFunded } from '../agents/connect/fund-wallet'
import { useSetup } from '../agents/connect/use-setup'
import { networkName, shorten } from '../format/chain'
import { RelativeTime } from '../format/time'
import { useUsd } from '../format/usd'
import { AgentStep, CreateAgent } from './agent-step'
import { ClientStep, FundsStep, WalletStep } from './connect-steps'
import { GuideStep } from './guide-step'
import { PaymentStep } from './payment-step'
import { nextStep, type Onboarding, progressOf, type StepName, STEPS } from './progress'

function useSummaries(agent: AgentDetail | null): Partial<Record<StepName, ReactNode>> {
  const t = useTranslations()
  const usd = useUsd()
  if (!agent) return {}
  const { name, policy, walletAddress, lastSeenAt } = agent
  const networks = networksOf(policy).map(networkName).join(', ')
  const funded = agent.wallets.find(isFunded)
  return {
    agent: t('onboarding.agent.summary', { name, networks, daily: usd(policy.dailyCapUsd) }),
    wallet: <span className="font-mono">{shorten(walletAddress ?? '')}</span>,
    funds: funded && <Balance {...funded} />,
    client: lastSeenAt && t.rich('agents.lastSeen', { when: () => <RelativeTime at={lastSeenAt} /> }),
  }
}

export function Guide(onboarding: Onboarding): ReactNode {
  const t = useTranslations('onboarding')
  const { agent, lastAttempt } = onboarding
  const setup = useSetup(agent)
  const summaries = useSummaries(agent)
  const progress = progressOf(onboarding)
  const doneCount = STEPS.filter((step) => progress[step]).length

  // A step that someone opened stays open until it gets done. Otherwise the next one to do is open.
  const [chosen, setChosen] = useState<{ step: StepName; wasDone: boolean }>()
  const open = chosen && progress[chosen.step] === chosen.wasDone ? chosen.step : nextStep(progress)
  const choose = (step: StepName): void => setChosen({ step, wasDone: progress[step] })

  const bodies: Record<StepName, ReactNode> = {
    agent: agent ? <AgentStep /> : <CreateAgent />,
    wallet: <WalletStep {...setup} />,
    funds: <FundsStep onSkip={() => choose(progress.client ? 'payment' : 'client')} />,
    client: <ClientStep {...setup} />,
    payment: <PaymentStep lastAttempt={lastAttempt} onAddFunds={() => choose('funds')} />,
  }

  return (
    <>
      <div className="flex items-center gap-3">
        <div aria-hidden className="flex flex-1 gap-1">
          {STEPS.map((step) => (
            <span key={step} className={`h-1.5 flex-1 rounded-full ${progress[step] ? 'bg-accent' : 'bg-line'}`} />
          ))}
        </div>
        <p role="status" className="text-[13px] text-muted tabular-nums">
          {t('progress', { done: doneCount, all: STEPS.length })}
        </p>
      </div>
      <Accordion.Root type="single" value={open} onValueChange={choose} className="divide-y panel">
        {STEPS.map((step) => (
          <GuideStep
            key={step}
            step={step}
            isOpen={step === open}
            isDone={progress[step]}
            isLocked={!agent && step !== 'agent'}
            summary={summaries[step]}
          >
            {bodies[step]}
          </GuideStep>
        ))}
      </Accordion.Root>
    </>
  )
}
