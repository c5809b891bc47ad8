import { linkCard, unlinkCard } from '../../cards/links'
import type { Config } from '../schema'
import type { StateAgent } from '../state'
import { added, byKey, pathTo, type Planning, removed } from './step'

const isStopped = (agent?: StateAgent): boolean => !agent || Boolean(agent.frozenAt ?? agent.team?.frozenAt)
const stopped = (cardId: string): string =>
  `${cardId} is stopped, with a frozen or archived agent. Unlink it in the dashboard first`

/** Runs after the agents' own steps, and finds each by its name, since a new one has no id before then. */
export function planCards(planning: Planning, config: Config): void {
  const { state } = planning
  const links = byKey(state.cards, ({ stripeId }) => stripeId)
  const agents = byKey(state.agents, ({ id }) => id)
  const named = new Set(config.agents.map(({ name }) => name))
  const wanted = new Set(config.agents.flatMap(({ cards }) => cards))

  // An archived agent keeps its cards, so that what they still spend is seen.
  for (const agent of state.agents.filter(({ name }) => named.has(name))) {
    const path = `${pathTo('agents', agent.name)}.cards`
    for (const cardId of agent.cards.filter((card) => !wanted.has(card))) {
      // Or the next apply could give it to an agent that pays.
      if (planning.prune && isStopped(agent)) planning.refuse(path, stopped(cardId))
      planning.remove({
        // What a merchant forces through on it no longer counts against any budget.
        changes: [removed(path, cardId, true)],
        run: ({ tx, actor }) => unlinkCard(tx, actor, { cardId }),
      })
    }
  }

  for (const { name, cards } of config.agents) {
    const path = `${pathTo('agents', name)}.cards`
    for (const cardId of cards) {
      const link = links.get(cardId)
      const holder = link && agents.get(link.agentId)
      if (holder?.name === name) continue
      if (!state.hasStripe)
        planning.refuse(path, `${cardId} cannot be linked until Stripe is connected, in the dashboard`)
      if (link && isStopped(holder)) planning.refuse(path, stopped(cardId))
      planning.add({
        changes: [{ ...added(path, cardId, true), note: holder && `It leaves ${pathTo('agents', holder.name)}.` }],
        weight: 2,
        newCard: link ? undefined : cardId,
        async run({ tx, actor, last4s }) {
          const where = { organizationId: tx.organizationId, name, archivedAt: null }
          const { id: agentId } = await tx.db.agent.findFirstOrThrow({ where })
          if (link) await unlinkCard(tx, actor, { cardId })
          await linkCard(tx, actor, { cardId, agentId, last4: link?.last4 ?? last4s.get(cardId) })
        },
      })
    }
  }
}
