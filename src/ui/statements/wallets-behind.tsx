import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { NETWORKS } from '@/chains/networks'
import type { WalletBehind } from '@/features/statements/view'
import { Address, NetworkName } from '../format/chain'
import { useUtcTime } from '../format/month'
import { Notice } from '../kit/notice'

const MOST_LISTED = 5

export function holdsRealMoney({ network }: WalletBehind): boolean {
  return NETWORKS[network].money === 'real'
}

/** What the close waits for. Real money comes first, since only that cannot be skipped. */
export function WalletsBehind({ wallets }: { wallets: WalletBehind[] }): ReactNode {
  const t = useTranslations('statements')
  const utcTime = useUtcTime()
  if (wallets.length === 0) return null
  const ordered = wallets.toSorted((one, other) => Number(holdsRealMoney(other)) - Number(holdsRealMoney(one)))
  return (
    <Notice tone="warn">
      <p>
        {t('behind.text', { count: wallets.length })}{' '}
        {t(wallets.some(holdsRealMoney) ? 'behind.mustWait' : 'behind.maySkip')}
      </p>
      <ul className="mt-1.5 space-y-1 text-[13px]">
        {ordered.slice(0, MOST_LISTED).map(({ address, network, reason, readUntil }) => (
          <li key={network + address} className="flex flex-wrap items-center gap-x-3">
            <Address value={address} network={network} />
            <NetworkName network={network} />
            {t(`behind.reasons.${reason}`, { when: readUntil ? utcTime(readUntil) : '' })}
          </li>
        ))}
        {wallets.length > MOST_LISTED && <li>{t('others', { count: wallets.length - MOST_LISTED })}</li>}
      </ul>
    </Notice>
  )
}
