import type { HttpHeaders } from '@/http/response'
import type { Held } from './agent-api'
import type { Body } from './body'
import type { Payment } from './library/types'

export interface Content extends Body {
  httpStatus: number
  headers: HttpHeaders
}

export interface Free extends Content {
  status: 'free'
  /** The wallet signed in, in place of paying. */
  signedIn?: true
}

export interface Paid extends Content, Payment {
  status: 'paid'
}

export type PendingApproval = Omit<Held, 'decision' | 'replayed'> & { status: 'pending_approval' }

export function toPendingApproval({ decision: _decision, replayed: _replayed, ...held }: Held): PendingApproval {
  return { status: 'pending_approval', ...held }
}

export type PayResult = Free | Paid | PendingApproval
