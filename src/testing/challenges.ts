import { BASE_SEPOLIA, NETWORKS, type X402NetworkId } from '@/chains/networks'

export const SELLER_HOST = 'api.example.com'
export const SELLER_URL = `https://${SELLER_HOST}/weather`
export const PAY_TO = '0x209693bc6afc0c5328ba36faf03c514ef312287c'
export const OTHER_PAY_TO = '0x7a1b44c09d5e2f8836aa90c1de3f5b6072c8e914'

/** A payable offer of $0.01 on Base Sepolia, but for what is overridden. */
export function offer({ network = BASE_SEPOLIA, ...overrides }: Record<string, unknown> = {}) {
  const { usdc } = NETWORKS[network as X402NetworkId] ?? NETWORKS[BASE_SEPOLIA]
  const extra = { name: usdc.name, version: usdc.version }
  return {
    scheme: 'exact',
    network,
    amount: '10000',
    asset: usdc.address,
    payTo: PAY_TO,
    maxTimeoutSeconds: 300,
    extra,
    ...overrides,
  }
}

export function challenge(accepts: unknown[] = [offer()], resource: object = {}) {
  return {
    x402Version: 2,
    error: 'Payment required',
    resource: { url: SELLER_URL, description: 'Weather', ...resource },
    accepts,
  }
}

/** x402's `sign-in-with-x` extension, as a seller at this URL declares it. */
export function signInChallenge(url: string, info: object = {}) {
  const issuedAt = new Date().toISOString()
  return {
    info: { domain: new URL(url).host, uri: url, version: '1', nonce: 'a1b2c3d4e5', issuedAt, ...info },
    supportedChains: [{ chainId: 'eip155:84532', type: 'eip191' }],
  }
}
