import { createPrivateKey, createPublicKey, hash, type KeyObject } from 'node:crypto'
import { decodeProtectedHeader, type JWTPayload, jwtVerify } from 'jose'
import type { CdpProject } from './project'

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
}

export const hashRequest = (body: unknown): string => hash('sha256', JSON.stringify(body, sortKeys))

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
export async function authenticate(projects: CdpProject[], request: Request): Promise<CdpProject> {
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
export async function authenticateWallet({ credentials }: CdpProject, request: Request, body: unknown): Promise<void> {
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
