import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import type { DecisionView } from '@/features/payments/decision-view'
import { Money } from '../format/money'
import { Declared } from '../format/unverified'
import { Card } from '../kit/card'
import { Fact, Facts } from '../kit/facts'
import { Reasons, useReasonTitles } from './reasons'

function Offers({ offers = [] }: Pick<DecisionView, 'offers'>): ReactNode {
  const t = useTranslations('decisions')
  const titles = useReasonTitles()
  if (offers.length === 0) return null
  return (
    <div>
      <h3 className="mb-2 font-medium">{t('offers')}</h3>
      <Facts>
        {offers.map(({ index, reasons }) => (
          <Fact key={index} label={t('offer', { number: index + 1 })}>
            {titles(reasons)}
          </Fact>
        ))}
      </Facts>
    </div>
  )
}

export function DecisionCard({ decision }: { decision: DecisionView }): ReactNode {
  const t = useTranslations()
  const { agentId, outcome, balanceUsd, paymentId, approvalId, mandateId, webhookAnswer } = decision
  const reasons = decision.denials ?? decision.reasons.map((code) => ({ code }))
  const lifted = mandateId ? 'covered' : 'lifted'
  const verdict = outcome === 'deny' ? 'denied' : reasons.length > 0 ? lifted : 'allowed'
  return (
    <Card
      title={t('decisions.title')}
      description={t(verdict === 'denied' && !decision.host ? 'decisions.declined' : `decisions.${verdict}`)}
    >
      <div className="grid grid-cols-1 gap-4">
        <Reasons reasons={reasons} ruled={decision} />
        {decision.host && <Offers offers={decision.offers} />}
        <Facts>
          <Fact label={t('agents.tabs.policy')}>
            <Link href={`/app/agents/${agentId}/policy`} className="link">
              {t('policy.version', { version: decision.policyVersion })}
            </Link>
          </Fact>
          <Fact label={t('decisions.approval')}>
            {approvalId && (
              <Link href={`/app/approvals/${approvalId}`} className="link">
                {t('decisions.seeApproval')}
              </Link>
            )}
          </Fact>
          <Fact label={t('mandates.one')}>
            {mandateId && (
              <Link href={`/app/mandates/${mandateId}`} className="link">
                {t('decisions.seeMandate')}
              </Link>
            )}
          </Fact>
          <Fact label={t('settings.tabs.webhook')}>{webhookAnswer && t(`webhook.answers.${webhookAnswer}`)}</Fact>
          <Fact label={t('decisions.earlierPayment')}>
            {outcome === 'deny' && paymentId && (
              <Link href={`/app/payments/${paymentId}`} className="link">
                {t('decisions.seePayment')}
              </Link>
            )}
          </Fact>
          <Fact label={t('decisions.balance')}>{balanceUsd && <Money usd={balanceUsd} money={decision.money} />}</Fact>
          <Fact label={t('decisions.source')}>{decision.sourceAddress}</Fact>
          <Fact label={t('decisions.keyId')}>
            {decision.keyId && <span className="font-mono text-[13px]">{decision.keyId}</span>}
          </Fact>
        </Facts>
        <Declared sellerText={decision.sellerText} context={decision.context} />
      </div>
    </Card>
  )
}
