import { useMutation } from '@tanstack/react-query'
import { Link2 } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { NETWORKS } from '@/chains/networks'
import { useTRPC } from '../api/client'
import { networkName } from '../format/chain'
import { Money } from '../format/money'
import { RelativeTime } from '../format/time'
import { InertText, Unverified } from '../format/unverified'
import { Badge } from '../kit/badge'
import { Button } from '../kit/button'
import { Card } from '../kit/card'
import { Confirm } from '../kit/dialog'
import { Notice } from '../kit/notice'
import { Empty } from '../kit/states'
import { Detail } from '../kit/table'
import { useRefusal } from '../shell/viewer'
import { AddUrl } from './add-url'
import { ProblemText } from './problem-text'
import type { Endpoint, Seller } from './seller'
import { VerifyButton } from './verify-button'

type Target = Pick<Endpoint, 'url' | 'method'> & { id: string }

function RemoveEndpoint(target: Target): ReactNode {
  const t = useTranslations()
  const remove = useMutation(useTRPC().catalog.removeEndpoint.mutationOptions())
  return (
    <Confirm
      danger
      trigger={
        <Button variant="ghost" size="small" refusal={useRefusal('administer')}>
          {t('common.remove')}
        </Button>
      }
      title={t('catalog.endpoints.removeTitle')}
      description={t('catalog.endpoints.removeText')}
      label={t('common.remove')}
      onConfirm={() => remove.mutateAsync(target)}
    />
  )
}

function Prices({ offers }: Pick<Endpoint, 'offers'>): ReactNode {
  const distinct = new Map(offers.map((offer) => [offer.network + offer.amountUsd, offer]))
  return (
    <div className="space-y-1.5 empty:hidden sm:text-right">
      {[...distinct].map(([key, { network, amountUsd }]) => (
        <div key={key}>
          <span className="font-medium">
            <Money usd={amountUsd} money={NETWORKS[network].money} />
          </span>
          <Detail>{networkName(network)}</Detail>
        </div>
      ))}
    </div>
  )
}

function EndpointRow({ sellerId, endpoint }: { sellerId: string; endpoint: Endpoint }): ReactNode {
  const t = useTranslations()
  const { url, method, description, instructionLike, offers, checkedAt, problem } = endpoint
  const target = { id: sellerId, url, method }
  const { pathname, search } = new URL(url)
  return (
    <li className="grid grid-cols-1 gap-2.5 px-4 py-3.5 sm:px-5">
      <div className="flex flex-wrap items-start gap-x-5 gap-y-2">
        <div className="min-w-0 flex-1 basis-72">
          <Badge>{method}</Badge>{' '}
          <span className="font-mono text-[13px]">
            <InertText text={pathname + search} />
          </span>
          <Detail>
            {checkedAt
              ? t.rich('catalog.endpoints.checked', { when: () => <RelativeTime at={checkedAt} /> })
              : t(offers.length > 0 ? 'catalog.endpoints.hearsay' : 'catalog.endpoints.unchecked')}
          </Detail>
        </div>
        <Prices offers={offers} />
        <div className="ml-auto flex flex-wrap items-center gap-1">
          <VerifyButton {...target} size="small" />
          <RemoveEndpoint {...target} />
        </div>
      </div>
      {problem && (
        <Notice tone="warn">
          <ProblemText {...problem} />
        </Notice>
      )}
      {instructionLike && <Notice tone="bad">{t('catalog.endpoints.instructionLike')}</Notice>}
      {description && (
        <Unverified label={t(checkedAt ? 'facts.sellerText' : 'catalog.endpoints.directoryText')}>
          <InertText text={description} />
        </Unverified>
      )}
    </li>
  )
}

export function EndpointsCard({ seller: { id, host, endpoints } }: { seller: Seller }): ReactNode {
  const t = useTranslations('catalog.endpoints')
  return (
    <Card flush title={t('title')} description={t('text')} action={<AddUrl origin={`https://${host}`} />}>
      {endpoints.length === 0 ? (
        <Empty icon={Link2} title={t('empty.title')}>
          {t('empty.text')}
        </Empty>
      ) : (
        <ul className="divide-y">
          {endpoints.map((endpoint) => (
            <EndpointRow key={endpoint.method + endpoint.url} sellerId={id} endpoint={endpoint} />
          ))}
        </ul>
      )}
    </Card>
  )
}
