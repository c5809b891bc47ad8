import { useTranslations } from 'next-intl'
import type { Actor } from '@/core/audit'

export function useActorName(): (actor: Actor) => string {
  const t = useTranslations('audit.actors')
  return (actor) => (actor.type === 'user' ? actor.name : t(actor.type))
}
