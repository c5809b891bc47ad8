import { z } from 'zod'
import { type Environment, httpUrlSchema, readEnvironment } from '@/core/environment'
import { NETWORK_IDS, type NetworkId, NETWORKS, type Token } from './networks'

export const networkSchema = z.enum(NETWORK_IDS)

export const typedSymbolSchema = z.string().max(64)

/** Reads a token's symbol, in whatever case it was typed. */
export function symbolSchemaOf(tokens: Token[]): z.ZodType<string, string> {
  const symbols = [...new Set(tokens.map(({ symbol }) => symbol))]
  return typedSymbolSchema.transform((typed, ctx): string => {
    const symbol = symbols.find((known) => known.toLowerCase() === typed.trim().toLowerCase())
    if (!symbol) ctx.addIssue({ code: 'custom', message: `"${typed}" is not one of ${symbols.join(', ')}` })
    return symbol ?? z.NEVER
  })
}

const urlListSchema = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(httpUrlSchema).min(1))

export const rpcSettingsSchema = z.object(
  Object.fromEntries(
    Object.values(NETWORKS).map(({ name, rpc }) => [
      rpc.setting,
      urlListSchema
        .default([rpc.publicUrl])
        .describe(`RPC URLs of ${name}, separated by commas. Polled only for a wallet`),
    ]),
  ),
)

export function readRpcUrls(environment: Environment): Record<NetworkId, string[]> {
  const values = readEnvironment(rpcSettingsSchema, environment)
  const urls = NETWORK_IDS.map((id) => [id, values[NETWORKS[id].rpc.setting]])
  return Object.fromEntries(urls) as Record<NetworkId, string[]>
}
