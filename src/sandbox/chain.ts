import type { Address, Hex } from '@/core/networks'
import { toUnixSeconds } from '@/core/time'
import { multicall, testUsdc } from '@/generated/contracts'
import { type Anvil, startAnvil } from './anvil'
import { type AnvilClient, type ChainClient, connectChain, NETWORK, USDC } from './chain-client'

export type LocalChain = Anvil & ChainClient

export interface ChainOptions {
  /** It starts from this file if that exists, and writes it when it stops. */
  stateFile?: string
  /** Its clock then stands still at this time, until it is moved or its timestamp interval is removed. */
  beginsAt?: Date
}

const MULTICALL_ADDRESS = '0xcA11bde05977b3631167028862bE2a173976CA11'
/** How many recent blocks can be asked for their state. With a limit, anvil writes none to the home folder. */
const KEPT_STATES = 1000

/** Runs the constructor in a call, which fills in the code's immutable values, and places the result. */
async function placeContract(client: AnvilClient, address: Address, creationCode: Hex): Promise<void> {
  const { data: bytecode = '0x' } = await client.call({ data: creationCode })
  await client.setCode({ address, bytecode })
}

/** A chain with Base Sepolia's id and USDC, which mines at once and also every second. */
export async function startChain({ stateFile, beginsAt }: ChainOptions = {}): Promise<LocalChain> {
  const anvil = await startAnvil([
    ...['--chain-id', String(NETWORK.chainId), '--block-time', '1', '--mixed-mining'],
    ...['--prune-history', String(KEPT_STATES)],
    ...(stateFile ? ['--state', stateFile] : []),
    ...(beginsAt ? ['--timestamp', String(toUnixSeconds(beginsAt))] : []),
  ])
  try {
    const chain = connectChain(anvil.rpcUrl)
    if (beginsAt) await chain.client.setBlockTimestampInterval({ interval: 0 })
    await placeContract(chain.client, USDC.address, testUsdc.bytecode)
    await placeContract(chain.client, MULTICALL_ADDRESS, multicall.bytecode)
    await chain.client.mine({ blocks: 1 })
    return { ...anvil, ...chain }
  } catch (error) {
    await anvil.stop()
    throw error
  }
}
