import { createPrivateKey, createPublicKey, hash, type KeyObject, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { Hono } from 'hono'
import { HTTPException } from 'hono/http-exception'
import { decodeProtectedHeader, type JWTPayload, jwtVerify } from 'jose'
import { getAddress, parseSignature, toHex, type TypedDataDefinition } from 'viem'
import { generatePrivateKey, signMessage, signTypedData } from 'viem/accounts'
import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { messageOf } from '@/core/errors'
import { CURVE_ORDER } from '@/rails/x402/cdp/signature'
import { createBazaar } from '../bazaar'
import { type Listening, serveApp } from '../listen'
import { type CdpProject, type Mishap, newCredentials, type ProjectData } from './project'

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
}

const hashRequest = (body: unknown): string => hash('sha256', JSON.stringify(body, sortKeys))

function publicKeyOf(apiKeySecret: string): KeyObject {
  if (apiKeySecret.startsWith('-----')) return createPublicKey(apiKeySecret)
  const x = Buffer.from(apiKeySecret, 'base64').subarray(32).toString('base64url')
  return createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' })
}

function requireUri({ uris }: JWTPayload, { method, url }: Request): void {
  const { host, pathname } = new URL(url)
  if (!Array.isArray(uris) || !uris.includes(`${method} ${host}${pathname}`))
    throw new Error('It is for another request')
}

/** The project whose API key signed the request's bearer token. It throws if there is none. */
async function authenticate(projects: CdpProject[], request: Request): Promise<CdpProject> {
  const token = /^Bearer (.+)/.exec(request.headers.get('authorization') ?? '')?.[1] ?? ''
  const { kid, nonce } = decodeProtectedHeader(token)
  const project = projects.find(({ credentials }) => credentials.apiKeyId === kid)
  if (!project || !nonce) throw new Error('Its header has an unknown key or no nonce')
  const { payload } = await jwtVerify(token, publicKeyOf(project.credentials.apiKeySecret), {
    algorithms: ['EdDSA', 'ES256'],
    issuer: 'cdp',
    subject: kid,
    requiredClaims: ['nbf', 'exp'],
    maxTokenAge: 120,
  })
  requireUri(payload, request)
  return project
}

/** Throws unless the project's wallet secret signed for this very request. */
async function authenticateWallet({ credentials }: CdpProject, request: Request, body: unknown): Promise<void> {
  const secret = createPrivateKey({
    key: Buffer.from(credentials.walletSecret, 'base64'),
    format: 'der',
    type: 'pkcs8',
  })
  const { payload } = await jwtVerify(request.headers.get('x-wallet-auth') ?? '', createPublicKey(secret), {
    algorithms: ['ES256'],
    requiredClaims: ['nbf', 'jti'],
    maxTokenAge: 60,
  })
  requireUri(payload, request)
  if (payload.reqHash !== hashRequest(body)) throw new Error('It is for another body')
}

export interface CdpStandIn extends Listening {
  addProject: (data?: ProjectData) => CdpProject
}

function refuse(status: HTTPException['status'], errorType: string, errorMessage: string): never {
  throw new HTTPException(status, { res: Response.json({ errorType, errorMessage, correlationId: randomUUID() }) })
}

const unauthorized = (error: unknown): never => refuse(401, 'unauthorized', `Invalid JWT: ${messageOf(error)}`)

const typedDataSchema = z.strictObject({
  domain: z.looseObject({ chainId: z.number().optional() }),
  types: z.looseObject({ EIP712Domain: z.array(z.unknown()) }),
  primaryType: z.string(),
  message: z.looseObject({}),
})

function keyOf({ walletKeys }: CdpProject, address: string): Hex {
  return walletKeys[address.toLowerCase()] ?? refuse(404, 'not_found', 'EVM account with the given address not found.')
}

async function sign(walletKey: Hex, body: unknown, mishap?: Mishap): Promise<Hex> {
  const asked = typedDataSchema.safeParse(body).data ?? refuse(400, 'invalid_request', 'The body is not typed data.')
  const typedData = mishap === 'other_data' ? { ...asked, message: { ...asked.message, value: '1' } } : asked
  const privateKey = mishap === 'other_signer' ? generatePrivateKey() : walletKey
  const signature = await signTypedData({ ...(typedData as TypedDataDefinition), privateKey })
  if (mishap !== 'high_s') return signature
  const { r, s, yParity } = parseSignature(signature)
  return `${r}${toHex(CURVE_ORDER - BigInt(s), { size: 32 }).slice(2)}0${1 - yParity}`
}

async function answerSigning(project: CdpProject, address: string, request: Request): Promise<Hex> {
  const body: unknown = await request.json()
  await authenticateWallet(project, request, body).catch(unauthorized)
  const walletKey = keyOf(project, address)
  const key = request.headers.get('x-idempotency-key') ?? randomUUID()
  if (!z.uuidv4().safeParse(key).success) refuse(400, 'invalid_request', 'X-Idempotency-Key must be a UUID v4.')

  const next = project.upcoming.shift()
  const mishap = typeof next === 'function' ? await next() : next
  if (mishap === 'rate_limit') refuse(429, 'rate_limit_exceeded', 'Rate limit exceeded.')
  if (mishap === 'server_error') refuse(500, 'internal_server_error', 'An internal server error occurred.')
  if (mishap === 'in_progress') refuse(409, 'already_exists', 'A request with this idempotency key is being processed.')

  const requestHash = hashRequest([address, body])
  let answer = project.answers.get(key)
  if (!answer) {
    answer = { requestHash, signature: await sign(walletKey, body, mishap) }
    project.answers.set(key, answer)
    project.signatures.push(answer.signature)
  }
  if (answer.requestHash !== requestHash) refuse(422, 'idempotency_error', 'The key was used for another request.')
  if (mishap === 'timeout' && !request.signal.aborted) await once(request.signal, 'abort')
  return answer.signature
}

/** The part of Coinbase CDP's API that reads accounts and signs. Its signatures are real. `listings` are the entries of its Bazaar directory. */
export async function startCdp(listings: unknown[] = []): Promise<CdpStandIn> {
  const projects: CdpProject[] = []
  const projectOf = (request: Request): Promise<CdpProject> => authenticate(projects, request).catch(unauthorized)

  const app = new Hono().route('/platform/v2/x402', createBazaar(listings)).basePath('/platform/v2/evm/accounts')
  app.get('/', async (c) => {
    const { walletKeys } = await projectOf(c.req.raw)
    return c.json({ accounts: Object.keys(walletKeys).map((address) => ({ address: getAddress(address) })) })
  })
  app.get('/:address', async (c) => {
    keyOf(await projectOf(c.req.raw), c.req.param('address'))
    return c.json({ address: getAddress(c.req.param('address')) })
  })
  app.post('/:address/sign/typed-data', async (c) =>
    c.json({ signature: await answerSigning(await projectOf(c.req.raw), c.req.param('address'), c.req.raw) }),
  )

  app.post('/:address/sign/message', async (c) => {
    const [project, body] = [await projectOf(c.req.raw), await c.req.json<{ message: string }>()]
    await authenticateWallet(project, c.req.raw, body).catch(unauthorized)
    const privateKey = keyOf(project, c.req.param('address'))
    return c.json({ signature: await signMessage({ message: body.message, privateKey }) })
  })

  function addProject(data: ProjectData = { credentials: newCredentials(), walletKeys: {} }): CdpProject {
    const project: CdpProject = { ...data, upcoming: [], signatures: [], answers: new Map() }
    projects.push(project)
    return project
  }
  return { ...(await serveApp(app)), addProject }
}
