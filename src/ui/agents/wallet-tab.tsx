'use client'

import { useMutation } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { NETWORKS } from '@/core/networks'
import { useTRPC } from '../api/client'
import { Address, NetworkName } from '../format/chain'
import { Money } from '../format/money'
import { RelativeTime } from '../format/time'
import { Card } from '../kit/card'
import { Fact, Facts } from '../kit/facts'
import { SaveForm } from '../kit/form'
import { Notice } from '../kit/notice'
import { AddressField } from '../kit/typed-fields'
import { type AgentDetail, useAgent, useAgentRefusal } from './agent'
import { OutOfPolicyCard } from './out-of-policy-card'

export function WalletForm(): ReactNode {
  const t = useTranslations('wallet')
  const { id, walletAddress } = useAgent()
  const setWallet = useMutation(useTRPC().agents.setWallet.mutationOptions())
  return (
    <div className="max-w-lg">
      <SaveForm
        initial={{ address: walletAddress ?? '' }}
        onSubmit={({ address }) => setWallet.mutateAsync({ id, address })}
        refusal={useAgentRefusal()}
      >
        <AddressField name="address" label={t('address')} help={t('addressHelp')} />
      </SaveForm>
    </div>
  )
}

function WalletFacts({ network, address, balanceUsd, balanceAt }: AgentDetail['wallets'][number]): ReactNode {
  const t = useTranslations()
  return (
    <Facts>
      <Fact label={t('facts.network')}>
        <NetworkName network={network} />
      </Fact>
      <Fact label={t('facts.wallet')}>
        <Address value={address} network={network} />
      </Fact>
      <Fact label={t('wallet.balance')}>
        {balanceUsd && balanceAt ? (
          <>
            <Money usd={balanceUsd} money={NETWORKS[network].money} />{' '}
            <span className="text-muted">
              · <RelativeTime at={balanceAt} />
            </span>
          </>
        ) : (
          t('wallet.unread')
        )}
      </Fact>
    </Facts>
  )
}

export function WalletTab(): ReactNode {
  const t = useTranslations('wallet')
  const { wallets } = useAgent()
  return (
    <>
      <Card title={t('title')} description={t('description')}>
        <div className="grid grid-cols-1 gap-6">
          {wallets.map((wallet) => (
            <WalletFacts key={wallet.network} {...wallet} />
          ))}
          <WalletForm />
        </div>
      </Card>
      <OutOfPolicyCard>
        <Notice>{t('keyHolder')}</Notice>
      </OutOfPolicyCard>
    </>
  )
}
