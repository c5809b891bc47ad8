import { CHALLENGE_HEADER, type HttpHeaders } from '@/wire/headers'
import type { Held } from './agent-api'
import type { Body } from './body'
import type { HttpResponse } from './http-response'

export interface Content extends Body {
  httpStatus: number
  headers: HttpHeaders
}

export interface Free extends Content {
  status: 'free'
}

export interface Paid extends Content {
  status: 'paid'
  intentId: string
  amountUsd: string
  network: string
  idempotencyKey: string
  replayed: boolean
  /** The mandate that let it through. */
  mandateId?: string
  /** The seller's word. `listPayments` gives the chain's. */
  transaction?: string
}

export type PendingApproval = Omit<Held, 'decision' | 'replayed'> & { status: 'pending_approval' }

export function toPendingApproval({ decision: _decision, replayed: _replayed, ...held }: Held): PendingApproval {
  return { status: 'pending_approval', ...held }
}

export type PayResult = Free | Paid | PendingApproval

/** A challenge is for policy to read, so none is passed on, whatever status it came with. */
export function toContent({ status, headers }: HttpResponse, body: Body): Content {
  const shown = Object.entries(headers).filter(([name]) => name !== CHALLENGE_HEADER)
  return { httpStatus: status, headers: Object.fromEntries(shown), ...body }
}
