import { useTranslations } from 'next-intl'
import { type Confirming, useConfirming } from '../kit/use-confirming'
import { type Choice, Confirmation } from './confirmation'

export function useDeciding(): Confirming<Choice> {
  const t = useTranslations('approvals')
  return useConfirming(Confirmation, ({ decision, place }) => ({
    title: t(`${decision}.title`, { count: place.length }),
    description: t(`${decision}.text`, { count: place.length }),
  }))
}
