import { randomUUID } from 'node:crypto'
import { type Address, NETWORKS, TEMPO_MODERATO } from '@/chains/networks'
import { addKnownPayee } from '@/features/payees/router'
import { PAY_TO, SELLER_HOST } from './challenges'
import {
  addAgent,
  type AgentOptions,
  type AuthorizeInput,
  OPERATOR,
  type TestAgent,
  type TestServer,
} from './factories'

export const [OUSD, PATH_USD] = NETWORKS[TEMPO_MODERATO].tokens.map(({ address }) => address)

export interface Charge {
  id?: string
  expiresAt?: Date
  amount?: string
  currency?: string
  recipient?: string
  chainId?: number
  feePayer?: boolean
  splits?: { recipient: string; amount: string }[]
}

/** A `WWW-Authenticate` challenge for $0.50 of pathUSD on Moderato, but for what is overridden. */
export function mppChallenge(charge: Charge = {}) {
  const {
    id = randomUUID(),
    expiresAt,
    amount = '500000',
    currency = PATH_USD,
    recipient = PAY_TO,
    ...details
  } = charge
  const request = { amount, currency, recipient, methodDetails: { chainId: 42431, ...details } }
  const encoded = Buffer.from(JSON.stringify(request)).toString('base64url')
  const expires = expiresAt ? `, expires="${expiresAt.toISOString()}"` : ''
  return `Payment id="${id}", realm="${SELLER_HOST}", method="tempo", intent="charge", request="${encoded}"${expires}`
}

export function knowOnTempo(agent: TestAgent, address: string) {
  const payee = { host: SELLER_HOST, network: TEMPO_MODERATO, address: address as Address } as const
  return agent.change((tx) => addKnownPayee(tx, OPERATOR, payee))
}

/** An agent that pays by MPP alone, and knows the recipient of `mppChallenge()`. */
export async function addMppAgent(server: Pick<TestServer, 'services' | 'url'>, options: AgentOptions = {}) {
  const agent = await addAgent(server, { ...options, policy: { methods: ['mpp.tempo'], ...options.policy } })
  await knowOnTempo(agent, PAY_TO)
  const pay = (charge?: Charge, input: Partial<AuthorizeInput> = {}) =>
    agent.authorize({ paymentRequired: undefined, wwwAuthenticate: mppChallenge(charge), ...input })
  return { ...agent, pay }
}
