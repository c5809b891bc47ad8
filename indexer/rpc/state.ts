import { chunk } from 'es-toolkit'
import { sum } from 'es-toolkit/bigint'
import { decodeFunctionResult, encodeFunctionData, parseAbi, toFunctionSelector, toHex } from 'viem'
import { z } from 'zod'
import type { Address, Hex, Network, X402Network } from '@/chains/networks'
import type { Balance, BlockId } from '@/rails/chain/events'
import { wordSchema } from './blocks'
import type { Endpoint } from './endpoint'
import { isRpcError, rpcError } from './errors'

const MULTICALL3 = '0xcA11bde05977b3631167028862bE2a173976CA11'
const CALLS_PER_REQUEST = 250
/** A contract can learn the hashes of this many earlier blocks. */
export const VISIBLE_ANCESTORS = 256n
const abi = parseAbi([
  'function tryAggregate(bool requireSuccess, (address target, bytes data)[] calls) returns ((bool success, bytes data)[])',
  'function getBlockHash(uint256 number) view returns (bytes32)',
  'function balanceOf(address account) view returns (uint256)',
  'function authorizationState(address authorizer, bytes32 nonce) view returns (bool)',
])

function decodeResults(data: string): unknown {
  try {
    return decodeFunctionResult({ abi, functionName: 'tryAggregate', data: data as Hex })
  } catch {
    return undefined
  }
}

const wordResultSchema = z.object({ success: z.literal(true), data: wordSchema }).transform(({ data }) => BigInt(data))

/** A TIP-20 token that does not exist yet has a balance of zero. Any other failed call stays an error. */
const noTokenSchema = z
  .object({ success: z.boolean(), data: z.string() })
  .refine(({ success, data }) => data === (success ? '0x' : toFunctionSelector('Uninitialized()')))
  .transform(() => 0n)

/** A failed lookup reads as zero, which matches no hash. The chain also gives zero for a block that is too old. */
const hashResultSchema = wordResultSchema.catch(0n)

interface Call {
  target: Address
  data: Hex
}

/** The hash is left out for blocks in the middle of a scan, where learning it would cost a request. */
type StateBlock = Pick<BlockId, 'number'> & Partial<BlockId>

/** Makes the calls through Multicall3. Naming the block by hash makes a node on another fork fail, not answer. */
async function callAll(endpoint: Endpoint, network: Network, block: StateBlock, calls: Call[]): Promise<bigint[]> {
  const at = block.hash ? { blockHash: block.hash, requireCanonical: true } : toHex(block.number)
  const tokenResultSchema = network.protocol === 'mpp' ? wordResultSchema.or(noTokenSchema) : wordResultSchema
  const words: bigint[] = []
  for (const batch of chunk(calls, CALLS_PER_REQUEST)) {
    const data = encodeFunctionData({ abi, functionName: 'tryAggregate', args: [false, batch] })
    const results = batch.map(({ target }): z.ZodType<bigint> =>
      target === MULTICALL3 ? hashResultSchema : tokenResultSchema,
    )
    const schema = z
      .string()
      .transform(decodeResults)
      .pipe(z.tuple(results as [z.ZodType<bigint>]))
    words.push(...(await endpoint.request('eth_call', [{ to: MULTICALL3, data }, at], schema)))
  }
  return words
}

export interface State {
  /** Balances by address. Empty if the node has pruned the block's state. */
  balances: Map<string, Balance>
  /** True if the block is proved to descend from the given ancestor. False proves nothing. */
  hasAncestor: boolean
}

/** The wallets' balances at a block and, in the same request, whether a recent block is its ancestor. */
export async function readState(
  endpoint: Endpoint,
  network: Network,
  block: StateBlock,
  addresses: Address[],
  ancestor?: BlockId,
): Promise<State> {
  const { tokens } = network
  const calls: Call[] = addresses.flatMap((address) => {
    const data = encodeFunctionData({ abi, functionName: 'balanceOf', args: [address] })
    return tokens.map((token) => ({ target: token.address, data }))
  })
  if (ancestor) {
    const data = encodeFunctionData({ abi, functionName: 'getBlockHash', args: [ancestor.number] })
    calls.push({ target: MULTICALL3, data })
  }
  const words = await callAll(endpoint, network, block, calls).catch((error: unknown) => {
    if (!isRpcError(error, 'refused', 'malformed')) throw error
  })
  if (!words) return { balances: new Map(), hasAncestor: false }
  const balances = new Map(
    addresses.map((address, index) => {
      const held = words.slice(index * tokens.length, (index + 1) * tokens.length)
      const byAsset = Object.fromEntries(tokens.map((token, at) => [token.address, String(held[at])]))
      const micros = sum(held)
      return [address, { micros, byAsset: tokens.length > 1 ? byAsset : undefined }]
    }),
  )
  return { balances, hasAncestor: ancestor !== undefined && words.at(-1) === BigInt(ancestor.hash) }
}

/** Returns the nonces that the wallet had neither used nor cancelled at this block. */
export async function readUnused(
  endpoint: Endpoint,
  network: X402Network,
  block: BlockId,
  address: Address,
  nonces: Hex[],
): Promise<Set<Hex>> {
  const calls = nonces.map((nonce) => ({
    target: network.usdc.address,
    data: encodeFunctionData({ abi, functionName: 'authorizationState', args: [address, nonce] }),
  }))
  const states = await callAll(endpoint, network, block, calls).catch((error: unknown) => {
    throw isRpcError(error, 'refused', 'malformed') ? rpcError(endpoint.label, 'no_state') : error
  })
  return new Set(nonces.filter((_, index) => states[index] === 0n))
}
