import { useInfiniteQuery, useMutation } from '@tanstack/react-query'
import { Plus } from 'lucide-react'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { useFormContext } from 'react-hook-form'
import { type Outputs, useTRPC } from '../api/client'
import { useErrorText } from '../api/errors'
import { EVERY_PAGE } from '../api/every-page'
import { Button } from '../kit/button'
import { FormDialog } from '../kit/dialog'
import { Choice } from '../kit/fields'
import { Notice } from '../kit/notice'
import { Paged } from '../kit/states'
import { FilledField } from '../kit/typed-fields'
import { useAgent, useAgentRefusal } from './agent'

type Offered = Outputs['cards']['offered']['items'][number]

function OfferedCard({ id, last4, name, currency, status, agentId }: Offered): ReactNode {
  const t = useTranslations('cards')
  const { watch, setValue } = useFormContext()
  const obstacle = agentId ? t('taken') : currency === 'usd' ? undefined : t('notUsd')
  return (
    <Choice
      type="radio"
      name="offered"
      label={`•••• ${last4}`}
      help={[name, obstacle, status !== 'active' && t('inactive')].filter(Boolean).join(' · ')}
      className="px-3 py-2 wrap-anywhere has-checked:bg-accent-soft/40"
      disabled={obstacle !== undefined}
      checked={watch('cardId') === id}
      onChange={() => setValue('cardId', id, { shouldValidate: true })}
    />
  )
}

/** Mounted with its dialog, so that Stripe is asked only then. */
function CardFields(): ReactNode {
  const t = useTranslations('cards')
  const errorText = useErrorText()
  const offered = useInfiniteQuery(useTRPC().cards.offered.infiniteQueryOptions({}, EVERY_PAGE))
  if (offered.error && !offered.data) {
    return (
      <Notice tone="warn" role="alert" action={<Link href="/app/settings/stripe">{t('setUp')}</Link>}>
        {errorText(offered.error)}
      </Notice>
    )
  }
  return (
    <>
      <div role="group" aria-label={t('offered')} className="max-h-60 divide-y overflow-y-auto rounded-lg border">
        <Paged query={offered} empty={<p className="p-3 text-muted">{t('noneOffered')}</p>}>
          {(cards) => cards.map((card) => <OfferedCard key={card.id} {...card} />)}
        </Paged>
      </div>
      <FilledField
        name="cardId"
        label={t('id')}
        help={t('idHelp')}
        placeholder="ic_…"
        spellCheck={false}
        className="font-mono"
        check={(text) => (/^ic_\w+$/.test(text.trim()) ? undefined : t('badId'))}
      />
    </>
  )
}

export function LinkCard(): ReactNode {
  const t = useTranslations('cards')
  const { id: agentId, name } = useAgent()
  const link = useMutation(useTRPC().cards.link.mutationOptions())
  return (
    <FormDialog
      trigger={
        <Button refusal={useAgentRefusal()}>
          <Plus />
          {t('link')}
        </Button>
      }
      title={t('link')}
      description={t('linkText', { name })}
      initial={{ cardId: '' }}
      submitLabel={t('link')}
      onSubmit={({ cardId }) => link.mutateAsync({ cardId, agentId })}
    >
      <CardFields />
    </FormDialog>
  )
}
