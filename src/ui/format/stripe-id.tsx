import type { ReactNode } from 'react'
import { CopyButton } from '../kit/copy'
import { InertText } from './unverified'

/** Whole and copyable, for Stripe's search and for the block list. */
export function StripeId({ value }: { value: string }): ReactNode {
  return (
    <span className="inline-flex items-center gap-1 font-mono text-[13px]">
      <InertText text={value} />
      <CopyButton text={value} what="id" />
    </span>
  )
}
