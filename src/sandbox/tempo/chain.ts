import { gunzipSync } from 'node:zlib'
import { concat, encodeFunctionData, hexToBytes, stringToHex, toHex } from 'viem'
import { privateKeyToAddress } from 'viem/accounts'
import { Abis } from 'viem/tempo'
import type { Address, Hex } from '@/chains/networks'
import { FEE_MANAGER } from '@/rails/mpp/messages/terms'
import { type Anvil, type ChainOptions, startAnvil } from '../anvil'
import {
  BASE_FEE,
  connectTempoChain,
  FAUCET_KEY,
  OUSD,
  PATH_USD,
  TEMPO_NETWORK,
  type TempoChainClient,
} from './chain-client'

export type LocalTempoChain = Anvil & TempoChainClient

/** One of anvil's own tokens, which is quoted in pathUSD as OUSD is. */
const MODEL_TOKEN = '0x20c0000000000000000000000000000000000001'
const NAME_AND_SYMBOL_SLOTS = [2, 3]
const FEE_LIQUIDITY = 10n ** 12n
const BASE_FEE_RESET_MS = 1000

interface DumpedState {
  accounts: Record<Address, { code: Hex; storage: Record<Hex, Hex> } | undefined>
}

/** A token is a precompile, so its marker and its storage are all there is to it. */
async function installOusd({ client, call }: TempoChainClient): Promise<void> {
  const state = JSON.parse(gunzipSync(hexToBytes(await client.dumpState())).toString()) as DumpedState
  const model = state.accounts[MODEL_TOKEN]
  if (!model) throw new Error('The local Tempo chain has no token to model OUSD on.')
  await client.setCode({ address: OUSD, bytecode: model.code })
  const store = (index: Hex | number, value: Hex): Promise<void> => client.setStorageAt({ address: OUSD, index, value })
  await Promise.all(Object.entries(model.storage).map(([slot, value]) => store(slot as Hex, value)))
  const name = concat([stringToHex('OUSD', { size: 31 }), toHex(2 * 'OUSD'.length, { size: 1 })])
  await Promise.all(NAME_AND_SYMBOL_SLOTS.map((slot) => store(slot, name)))
  // A fee is swapped into the validator's token.
  const args = [OUSD, PATH_USD, FEE_LIQUIDITY, privateKeyToAddress(FAUCET_KEY)] as const
  await call(
    FAUCET_KEY,
    [{ to: FEE_MANAGER, data: encodeFunctionData({ abi: Abis.feeAmm, functionName: 'mint', args }) }],
    PATH_USD,
  )
}

/** A chain with Tempo Moderato's id, OUSD and pathUSD. */
export async function startTempoChain(options: ChainOptions = {}): Promise<LocalTempoChain> {
  // Expiring nonces are not enforced at anvil's default hardfork.
  const anvil = await startAnvil(TEMPO_NETWORK.chainId, options, ['--network', 'tempo', '--hardfork', 'T3'])
  try {
    const chain = connectTempoChain(anvil.rpcUrl)
    const { client } = chain
    if (options.beginsAt) await client.setBlockTimestampInterval({ interval: 0 })
    if (!(await client.getCode({ address: OUSD }))) await installOusd(chain)
    await client.mine({ blocks: 1 })
    // Tempo's base fee is fixed, and anvil's falls with every block. A missed reset is made up for by the next.
    const reset = (): void => void client.setNextBlockBaseFeePerGas({ baseFeePerGas: BASE_FEE }).catch(() => undefined)
    const timer = setInterval(reset, BASE_FEE_RESET_MS).unref()
    void anvil.exited.then(() => clearInterval(timer))
    return { ...anvil, ...chain }
  } catch (error) {
    await anvil.stop()
    throw error
  }
}
