import { z } from 'zod'
import { payableAddressSchema } from '@/chains/addresses'
import { networkSchema } from '@/chains/schemas'
import { urlSchema } from '@/core/agent-request'
import { hostOf, isLoopback, parseHostEntry } from '@/core/hosts'
import { exactHostSchema, usdSchema } from '@/core/schemas'

export const MAX_SELLERS = 25_000
export const MAX_ENDPOINTS_PER_SELLER = 50
const MAX_PINS_PER_NETWORK = 20
const MAX_ENDPOINT_URL_CHARACTERS = 1000

export const statusSchema = z.enum(['candidate', 'listed', 'suspended'])

const PORT_ONLY_ON_LOOPBACK = 'must not name a port, except on loopback'
const hasAllowedPort = (url: URL): boolean => !url.port || isLoopback(url)

export const sellerHostSchema = exactHostSchema.refine(
  (host) => host.startsWith('*') || hasAllowedPort(new URL(`https://${host}`)),
  PORT_ONLY_ON_LOOPBACK,
)

/** A URL as people type it: `https://` may be left out. */
export const typedUrlSchema = z
  .string()
  .trim()
  .transform((text) => (/^[a-z][\w+.-]*:\/\//i.test(text) ? text : `https://${text}`))
  .pipe(urlSchema)

export const fitsCatalog = z.superRefine<URL>((url, ctx) => {
  const refuse = (message: string): void => ctx.addIssue({ code: 'custom', message })
  if (url.hostname.includes('*') || parseHostEntry(hostOf(url)) !== hostOf(url)) refuse('must name one exact host')
  if (!hasAllowedPort(url)) refuse(PORT_ONLY_ON_LOOPBACK)
  if (url.href.length > MAX_ENDPOINT_URL_CHARACTERS)
    refuse(`is longer than the limit of ${MAX_ENDPOINT_URL_CHARACTERS} characters`)
})

export const endpointUrlSchema = typedUrlSchema.check(fitsCatalog)

export const methodSchema = z
  .string()
  .trim()
  .toUpperCase()
  .pipe(z.enum(['GET', 'POST']))
export type EndpointMethod = z.output<typeof methodSchema>

export interface EndpointAddress {
  url: URL
  method: EndpointMethod
}

export const pinsSchema = z
  .partialRecord(networkSchema, z.array(payableAddressSchema).max(MAX_PINS_PER_NETWORK))
  .transform((pins): Pins => {
    const filled = Object.entries(pins).filter(([, addresses]) => addresses.length > 0)
    return Object.fromEntries(filled.map(([network, addresses]) => [network, [...new Set(addresses)]]))
  })

/** The payee addresses that a seller is pinned to, in lower case and by network. */
export type Pins = Record<string, string[]>

export const dailyLimitSchema = usdSchema.refine((micros) => micros > 0n, 'must be above zero')
