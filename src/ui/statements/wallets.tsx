import { Wallet } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { MoneyKind } from '@/core/money'
import type { WalletReconciliation } from '@/features/statements/view'
import { AgentLink } from '../agents/agent-link'
import { Address, NetworkName } from '../format/chain'
import { Badge } from '../kit/badge'
import { Card } from '../kit/card'
import { Notice } from '../kit/notice'
import { Empty } from '../kit/states'
import { Mismatches } from './mismatches'
import { addUp, WalletColumns, WalletSums } from './wallet-sums'

/** In the order in which they need attention. */
const STATUSES = ['differs', 'unknown', 'reconciled'] as const
const STATUS_TONES = { differs: 'bad', unknown: 'warn', reconciled: 'good' } as const

function WalletItem({ wallet }: { wallet: WalletReconciliation }): ReactNode {
  const t = useTranslations('statements.wallets')
  const { address, network, agents, status, begins, ends } = wallet
  const limits = [begins !== 'month_start' && t(begins), ends !== 'month_end' && t(ends)].filter(Boolean)
  return (
    <li className="space-y-3 p-4 sm:px-5 xl:space-y-1.5 xl:py-3">
      <div className="flex items-start justify-between gap-3">
        <div className="flex min-w-0 flex-wrap items-center gap-x-3 gap-y-1 wrap-anywhere">
          {agents.map(({ id, name }) => (
            <AgentLink key={id} agentId={id} agentName={name} />
          ))}
          <Address value={address} network={network} />
          <span className="text-[13px] text-muted">
            <NetworkName network={network} />
          </span>
          <span className="text-[13px] text-muted empty:hidden">{limits.join(' · ')}</span>
        </div>
        <Badge tone={STATUS_TONES[status]}>{t(`status.${status}`)}</Badge>
      </div>
      <WalletSums sums={wallet} />
      {status === 'unknown' && <Notice tone="warn">{t('unknownHelp')}</Notice>}
      {(status === 'differs' || wallet.mismatches.length > 0) && <Mismatches wallet={wallet} />}
    </li>
  )
}

function isIdle({ status, moneyIn, settled, outOfPolicy, expected }: WalletReconciliation): boolean {
  return status === 'reconciled' && [moneyIn, settled, outOfPolicy, expected].every(({ count }) => count === 0)
}

function WalletList({ wallets }: { wallets: WalletReconciliation[] }): ReactNode {
  const nameOf = ({ agents, address }: WalletReconciliation): string => agents[0]?.name ?? address
  const ordered = wallets.toSorted(
    (one, other) =>
      STATUSES.indexOf(one.status) - STATUSES.indexOf(other.status) || nameOf(one).localeCompare(nameOf(other)),
  )
  return (
    <ul className="divide-y">
      {ordered.map((wallet, index) => (
        <WalletItem key={`${wallet.address} ${index}`} wallet={wallet} />
      ))}
    </ul>
  )
}

export function WalletsCard({ wallets, money }: { wallets: WalletReconciliation[]; money: MoneyKind }): ReactNode {
  const t = useTranslations('statements.wallets')
  const idle = wallets.filter(isIdle)
  const reconciled = wallets.filter(({ status }) => status === 'reconciled').length
  return (
    <Card
      flush
      title={t('title')}
      description={t('text')}
      action={
        wallets.length > 0 && (
          <span className="text-[13px] text-muted">{t('summary', { reconciled, count: wallets.length })}</span>
        )
      }
    >
      {wallets.length === 0 ? (
        <Empty icon={Wallet} title={t(`empty.${money}`)}>
          {t('emptyHelp')}
        </Empty>
      ) : (
        <div className="divide-y">
          <WalletColumns />
          {idle.length < wallets.length && <WalletList wallets={wallets.filter((wallet) => !isIdle(wallet))} />}
          {idle.length > 0 && (
            <details>
              <summary className="px-4 py-3 text-[13px] font-medium text-muted -outline-offset-2 hover:text-ink sm:px-5">
                {t('idle', { count: idle.length })}
              </summary>
              <WalletList wallets={idle} />
            </details>
          )}
          {wallets.length > 1 && (
            <div className="space-y-3 bg-sunken/40 p-4 font-medium sm:px-5">
              <h3>{t('all')}</h3>
              <WalletSums sums={addUp(wallets)} />
            </div>
          )}
        </div>
      )}
    </Card>
  )
}
