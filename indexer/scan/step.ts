import type { ChainEvent } from '@/rails/chain/news'
import { addressIn, type Log } from '../rpc/logs'

/** An event whose block is known only by its log. */
export type Step = Pick<ChainEvent, 'reference' | 'transfer' | 'sent'> & { log: Log }

export function transferIn({ address, topics, data, logIndex }: Log): NonNullable<ChainEvent['transfer']> {
  return { asset: address, payTo: addressIn(topics[2]), amountMicros: BigInt(data), logIndex }
}
