import { addMs, SECOND_MS, startOf } from '@/core/time'
import { choose, type Judged } from '@/policy/choose'
import { decide } from '@/policy/decide'
import type { Grant, Usage } from '@/policy/decision'
import { mainMoneyOf } from '@/policy/policy'
import type { Spend } from '@/policy/spend'
import type { AgentSettings } from '../books/agent-settings'
import type { Books } from '../books/books'
import { counterNeeds, type Need, type NeedOf } from '../books/needs'
import { countersFor, dayCounter, secondCounter } from '../counters-for'
import type { DecisionDetail } from '../decision-detail'
import type { Candidate } from './purchase'

/** The best of a purchase's candidates, with its decision. */
export interface Judgement extends Judged {
  index: number
  validitySeconds: number
  balanceMicros?: bigint
  offers?: DecisionDetail['offers']
}

function spendOf({ spend }: Candidate, settings: AgentSettings): Spend {
  return { ...spend, money: spend.money ?? mainMoneyOf(settings.policy) }
}

function paceNeed({ agentId, money }: Spend, windowSeconds: number, now: Date): NeedOf<'pace'> {
  const { name, windowStart } = secondCounter(agentId, money, now)
  // Rounded outward, so that the window is never shorter than the policy says.
  return { kind: 'pace', name, windowStart, since: startOf(addMs(now, -windowSeconds * SECOND_MS), SECOND_MS) }
}

function balanceNeed({ network }: Spend, { walletAddress }: AgentSettings): NeedOf<'balance'> | undefined {
  return network && walletAddress ? { kind: 'balance', network, address: walletAddress } : undefined
}

export function needsToJudge(books: Books, candidate: Candidate): Need[] {
  const settings = books.settingsOf(candidate.spend.agentId)
  const spend = spendOf(candidate, settings)
  const { agentId, money, host, network } = spend
  const needs = counterNeeds(countersFor({ agentId, money, at: books.now }, books.now))
  if (settings.policy.velocity) needs.push(paceNeed(spend, settings.policy.velocity.windowSeconds, books.now))
  if (host && network) for (const address of spend.payees) needs.push({ kind: 'payee', host, network, address })
  const balance = balanceNeed(spend, settings)
  return balance ? [...needs, balance] : needs
}

function usageOf(books: Books, spend: Spend, { policy }: AgentSettings): Usage {
  const todayMicros = books.counters.read(dayCounter(spend.agentId, spend.money, books.now)).micros
  if (!policy.velocity) return { todayMicros, recentMicros: 0n, recentPayments: 0 }
  const before = books.paceOf(paceNeed(spend, policy.velocity.windowSeconds, books.now))
  const thisSecond = books.counters.read(secondCounter(spend.agentId, spend.money, books.now))
  return {
    todayMicros,
    recentMicros: before.micros + thisSecond.micros,
    recentPayments: before.count + thisSecond.count,
  }
}

function judgeOne(books: Books, candidate: Candidate, index: number, grant: Grant | undefined): Judgement {
  const settings = books.settingsOf(candidate.spend.agentId)
  const spend = spendOf(candidate, settings)
  const { host, network } = spend
  const balance = balanceNeed(spend, settings)
  const balanceMicros = balance && books.balanceOf(balance)
  const knownPayees = spend.payees.filter((address) => host && network && books.knows({ host, network, address }))
  const state = { usage: usageOf(books, spend, settings), knownPayees, balanceMicros, grant }
  const decision = decide(spend, settings, state, books.now)
  return { index, spend, decision, balanceMicros, validitySeconds: candidate.validitySeconds }
}

export function judge(books: Books, candidates: Candidate[], grant?: Grant): Judgement {
  const judged = candidates.map((candidate, index) => judgeOne(books, candidate, index, grant))
  const chosen = choose(judged)
  const offers = judged
    .filter((offer) => offer !== chosen || offer.decision.outcome === 'deny')
    .map(({ index, decision }) => {
      const problems = candidates[index]?.problems ?? []
      const codes = decision.outcome === 'deny' ? decision.denials.map(({ code }) => code) : ['offer_not_chosen']
      return { index, reasons: problems.length > 0 ? problems : codes }
    })
  return offers.length > 0 ? { ...chosen, offers } : chosen
}
