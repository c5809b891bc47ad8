import { ExternalLink } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { type NetworkId, NETWORKS } from '@/chains/networks'

const FAUCETS = { x402: 'https://faucet.circle.com', mpp: 'https://docs.tempo.xyz/quickstart/faucet' }

/** For a test network. */
export function FaucetLink({ network, className }: { network: NetworkId; className: string }): ReactNode {
  const t = useTranslations('wallet.faucets')
  const { protocol } = NETWORKS[network]
  return (
    <a
      href={FAUCETS[protocol]}
      target="_blank"
      rel="noreferrer"
      className={`inline-flex items-center gap-1.5 ${className}`}
    >
      {t(protocol)}
      <ExternalLink className="size-3.5!" />
    </a>
  )
}
