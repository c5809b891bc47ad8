import type { Address, Hex } from '@/chains/networks'
import { multicall, testUsdc } from '@/generated/contracts'
import { type Anvil, type ChainOptions, startAnvil } from './anvil'
import { type AnvilClient, type ChainClient, connectChain, NETWORK, USDC } from './chain-client'

export type LocalChain = Anvil & ChainClient

const MULTICALL_ADDRESS = '0xcA11bde05977b3631167028862bE2a173976CA11'

/** Runs the constructor in a call, which fills in the code's immutable values, and installs the result at the address. */
async function installContract(client: AnvilClient, address: Address, creationCode: Hex): Promise<void> {
  const { data: bytecode = '0x' } = await client.call({ data: creationCode })
  await client.setCode({ address, bytecode })
}

/** A chain with Base Sepolia's id and USDC. */
export async function startChain(options: ChainOptions = {}): Promise<LocalChain> {
  const anvil = await startAnvil(NETWORK.chainId, options)
  try {
    const chain = connectChain(anvil.rpcUrl)
    if (options.beginsAt) await chain.client.setBlockTimestampInterval({ interval: 0 })
    await installContract(chain.client, USDC.address, testUsdc.bytecode)
    await installContract(chain.client, MULTICALL_ADDRESS, multicall.bytecode)
    await chain.client.mine({ blocks: 1 })
    return { ...anvil, ...chain }
  } catch (error) {
    await anvil.stop()
    throw error
  }
}
