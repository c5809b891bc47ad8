import type { Language } from '@/core/languages'
import type { MoneyKind } from '@/core/money'
import type { Scope } from '../../agents/agent'
import { en, type Words } from './en'
import { es } from './es'

/** What writing a message to one organization takes. */
export interface Writer extends Scope {
  organizationName: string
  language: Language
  words: Words
  now: Date
}

export async function readWriter({ db, organizationId }: Scope, now: Date): Promise<Writer> {
  const { name, language } = await db.organization.findUniqueOrThrow({ where: { id: organizationId } })
  return { db, organizationId, organizationName: name, language, words: { en, es }[language], now }
}

export function markMoney({ words }: Writer, money: MoneyKind, headline: string): string {
  return money === 'test' ? `[${words.testMoney}] ${headline}` : headline
}

/** The name of the agent, team or member with this id. */
export async function readName({ db, organizationId }: Scope, id: string | null): Promise<string | undefined> {
  if (!id) return undefined
  const where = { id, organizationId }
  const named =
    (await db.agent.findFirst({ where, select: { name: true } })) ??
    (await db.team.findFirst({ where, select: { name: true } })) ??
    (await db.member.findFirst({ where, select: { user: { select: { name: true } } } }))?.user
  return named?.name
}
