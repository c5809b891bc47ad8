'use client'

import type { ReactNode } from 'react'
import { BlockedPayees } from './blocked-payees'
import { KnownPayees } from './known-payees'

export function PayeesTab(): ReactNode {
  return (
    <>
      <KnownPayees />
      <BlockedPayees />
    </>
  )
}
