import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { withChecksum } from '@/chains/addresses'
import { findNetwork } from '@/chains/networks'
import { CopyButton } from '../kit/copy'
import { TestMark } from './money'

export function isHex(text: string): boolean {
  return /^0x/i.test(text)
}

/** A customer's or a merchant's id stays whole. */
export function shorten(id: string): string {
  const whole = withChecksum(id)
  return isHex(whole) ? `${whole.slice(0, 8)}…${whole.slice(-6)}` : whole
}

export function networkName(network: string): string {
  return findNetwork(network)?.name ?? network
}

export function NetworkName({ network }: { network: string }): ReactNode {
  return (
    <span className="inline-flex items-center gap-1.5">
      {networkName(network)}
      <TestMark money={findNetwork(network)?.money ?? 'real'} />
    </span>
  )
}

interface ChainValueProps {
  value: string
  network?: string | null
  /** Where someone must tell it from a look-alike. */
  whole?: boolean
}

function ChainValue({ kind, value, network, whole }: ChainValueProps & { kind: 'address' | 'tx' }): ReactNode {
  const t = useTranslations('common')
  const explorerUrl = findNetwork(network ?? '')?.explorerUrl
  const text = whole ? value : shorten(value)
  return (
    <span className="inline-flex items-center gap-1 font-mono text-[13px]" title={value}>
      <span className={whole ? 'break-all' : 'whitespace-nowrap'}>
        {explorerUrl ? (
          <a
            href={`${explorerUrl}/${kind}/${encodeURIComponent(value)}`}
            target="_blank"
            rel="noreferrer"
            className="relative underline decoration-line-strong underline-offset-4 hover:decoration-ink"
          >
            {text}
          </a>
        ) : (
          text
        )}
      </span>
      <CopyButton text={value} what={t(kind)} />
    </span>
  )
}

export function Address(props: ChainValueProps): ReactNode {
  return <ChainValue kind="address" {...props} value={withChecksum(props.value)} />
}

export function Transaction(props: ChainValueProps): ReactNode {
  return <ChainValue kind="tx" {...props} />
}

/** A symbol, or the address of a token that is not pinned. */
export function TokenName({ token, network }: { token: string; network: string | null }): ReactNode {
  return isHex(token) ? <Address value={token} network={network} /> : token
}
