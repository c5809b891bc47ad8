import { useFormatter, useTranslations } from 'next-intl'
import { Fragment, type ReactNode } from 'react'
import type { DecisionView } from '@/features/payments/decision-view'
import type { RailFacts } from '@/features/payments/view'
import type { RefundNote } from '@/ledger/authorize/decisions'
import { Address, NetworkName } from '../format/chain'
import { useCategoryNames } from '../format/merchant-category'
import { Money } from '../format/money'
import { StripeId } from '../format/stripe-id'
import { InertText } from '../format/unverified'
import { useUsd } from '../format/usd'
import { Badge } from '../kit/badge'
import { Fact } from '../kit/facts'
import { TeamLink } from '../teams/team-link'
import { TempoTermFacts, useTempoSummary } from './tempo-terms'

/** What a payment, a decision and an approval all say, on whichever rail. */
interface Terms
  extends RailFacts, Pick<DecisionView, 'method' | 'money' | 'host' | 'resource' | 'payTo' | 'network' | 'tempo'> {
  totalUsd?: string | null
  feeOfId?: string | null
  refund?: RefundNote | null
}

function useMerchantTraits(terms: RailFacts): { category?: string; country?: string } {
  const format = useFormatter()
  const { merchantCategory, merchantCountry } = terms
  const [category] = useCategoryNames(merchantCategory ? [merchantCategory] : [])
  const isCode = merchantCountry !== null && /^[A-Z]{2}$/.test(merchantCountry)
  return {
    category,
    country: isCode ? format.displayName(merchantCountry, { type: 'region' }) : (merchantCountry ?? undefined),
  }
}

/** The host, the merchant or the charge. A merchant chooses its own name. */
export function Counterparty({ host, resource }: { host?: string | null; resource?: string }): ReactNode {
  const t = useTranslations('facts')
  return host ?? (resource ? <InertText text={resource} /> : t('unnamed'))
}

/** What goes under the counterparty in a row of a list. */
export function TermsLine({ terms }: { terms: Omit<Terms, 'refund'> }): ReactNode {
  const t = useTranslations('methods')
  const { category, country } = useMerchantTraits(terms)
  const { method, host, resource, charge, payTo } = terms
  if (host) return URL.parse(resource)?.pathname ?? resource
  return [t(method), category, country, charge && payTo].filter(Boolean).join(' · ')
}

/** What an amount on Tempo is made of, under the terms in a row of a list. */
export function TempoLine({ terms: { tempo, feeOfId } }: { terms: Terms }): ReactNode {
  const t = useTranslations('tempo')
  const summaryOf = useTempoSummary()
  return tempo && <span className="block">{feeOfId ? t('revertedFee.title') : summaryOf(tempo)}</span>
}

function MerchantFacts({ terms }: { terms: Terms }): ReactNode {
  const t = useTranslations('facts')
  const { category, country } = useMerchantTraits(terms)
  const { merchantCategoryCode: code, payTo, totalUsd, money } = terms
  return (
    <>
      <Fact label={t('merchant')}>
        <Counterparty {...terms} />
      </Fact>
      <Fact label={t('category')}>{[category, code].filter(Boolean).join(' · ')}</Fact>
      <Fact label={t('country')}>{country}</Fact>
      <Fact label={t('merchantId')}>{payTo && <StripeId value={payTo} />}</Fact>
      <Fact label={t('cardTotal')}>{totalUsd && <Money usd={totalUsd} money={money} />}</Fact>
    </>
  )
}

function ChargeFacts({ terms: { charge, resource, payTo, refund } }: { terms: Terms }): ReactNode {
  const t = useTranslations('facts')
  const usd = useUsd()
  return (
    <>
      <Fact label={t('charge')}>
        <StripeId value={charge ?? resource} />
      </Fact>
      <Fact label={t('customer')}>{payTo && <StripeId value={payTo} />}</Fact>
      <Fact label={t('chargeAmount')}>
        {refund && (
          <>
            {t('refundedBefore', { charge: usd(refund.chargeUsd), refunded: usd(refund.refundedUsd) })}{' '}
            {refund.disputed && <Badge tone="warn">{t('disputed')}</Badge>}
          </>
        )}
      </Fact>
      <Fact label={t('refundReason')}>{refund?.reason && t(`refundReasons.${refund.reason}`)}</Fact>
    </>
  )
}

/** Who is paid, and how. The address is whole, since a look-alike differs only in its middle. */
export function TermFacts({ terms }: { terms: Terms }): ReactNode {
  const t = useTranslations()
  const { method, host, payTo, network, tempo } = terms
  return (
    <>
      {method === 'stripe.card' && <MerchantFacts terms={terms} />}
      {method === 'stripe.refund' && <ChargeFacts terms={terms} />}
      <Fact label={t('facts.host')}>{host}</Fact>
      {tempo ? (
        <TempoTermFacts tempo={tempo} network={network} />
      ) : (
        <Fact label={t('facts.payee')}>{host && payTo && <Address whole value={payTo} network={network} />}</Fact>
      )}
      <Fact label={t('facts.network')}>{network && <NetworkName network={network} />}</Fact>
      <Fact label={t('facts.method')}>{t(`methods.${method}`)}</Fact>
    </>
  )
}

/** The subteam and the person that its agent had at the time. */
export function SpenderFacts({ team, member }: Pick<DecisionView, 'team' | 'member'>): ReactNode {
  const t = useTranslations()
  return (
    <>
      <Fact label={t('teams.one')}>{team && <TeamLink {...team} />}</Fact>
      <Fact label={t('people.person')}>{member?.name}</Fact>
    </>
  )
}

/** Never a link: the agent chose it. It breaks between its parts where it can. */
export function Resource({ resource, httpMethod }: { resource: string; httpMethod?: string | null }): ReactNode {
  return (
    <code className="block font-mono text-[13px] leading-5 wrap-anywhere">
      {httpMethod}{' '}
      {resource.split(/(?<=[/?&])/).map((part, index) => (
        <Fragment key={index}>
          {part}
          <wbr />
        </Fragment>
      ))}
    </code>
  )
}
