import type { Hex } from '@/chains/networks'
import type { BlockId } from '@/rails/chain/news'
import { type Fork, undoFork } from '@/rails/chain/undo-fork'
import type { Followed } from '@/rails/chain/wallets'
import type { Tip } from '../locate/source'
import { assertUnmoved, hasBlock, readBlock } from '../rpc/blocks'
import { readState } from '../rpc/state'
import type { Pass } from './context'

type IsLeft = (block: BlockId) => Promise<boolean>

/** Takes each wallet back to its last marked block that is still on the chain. */
export async function undoReorg(pass: Pass, wallets: Followed[], { endpoint, head }: Tip): Promise<void> {
  const { services, network } = pass
  const answers = new Map<Hex, boolean>()
  const isLeft: IsLeft = async (block) => {
    const answer = answers.get(block.hash) ?? (await hasBlock(endpoint, block))
    answers.set(block.hash, answer)
    return answer
  }
  for (const wallet of wallets) {
    // It was on another chain only for a moment, or one of several nodes behind the URL is.
    if (await isLeft(wallet.position.cursor)) return
    const fork = await findFork(pass, wallet, isLeft)
    const { number, hash } = fork
    const state = hash && (await readState(endpoint, network, { number, hash }, [wallet.address]))
    const time = hash && (await readBlock(endpoint, number)).time
    await assertUnmoved(endpoint, head)
    await undoFork(services, wallet, { ...fork, time, balanceMicros: state?.balances.get(wallet.address)?.micros })
    const blocks = { from: Number(wallet.position.cursor.number), to: Number(number) }
    services.log.warn({ network: network.id, walletId: wallet.id, ...blocks }, 'A reorg took a wallet back')
  }
}

/** Marks lie on one chain, so those that are left come before those that are gone. */
async function findFork({ services: { db } }: Pass, wallet: Followed, isLeft: IsLeft): Promise<Fork> {
  const where = { walletId: wallet.id }
  let left: Fork | undefined
  let gone = wallet.position.cursor.number
  let [low, high] = [0, await db.blockMark.count({ where })]
  while (low < high) {
    const skip = Math.floor((low + high) / 2)
    const row = await db.blockMark.findFirst({ where, orderBy: { number: 'asc' }, skip })
    const mark = row && { number: row.number, hash: row.hash as Hex }
    if (mark && (await isLeft(mark))) [left, low] = [mark, skip + 1]
    else [gone, high] = [mark?.number ?? gone, skip]
  }
  return left ?? { number: gone - 1n }
}
