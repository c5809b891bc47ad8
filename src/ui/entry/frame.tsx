'use client'

import type { ReactNode } from 'react'
import { DocumentTitle } from '../kit/page'
import { Logo } from '../shell/logo'
import { LanguageSwitcher } from '../shell/switchers'

/** The frame of the pages outside an organization. */
export function EntryFrame({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="mx-auto flex min-h-dvh max-w-108 flex-col items-center justify-center gap-6 px-4 py-8">
      <Logo />
      <div className="w-full panel p-6 sm:p-8">{children}</div>
      <LanguageSwitcher />
    </main>
  )
}

export function EntryStep({ title, text, children }: { title: string; text: string; children?: ReactNode }): ReactNode {
  return (
    <div className="grid grid-cols-1 gap-5">
      <DocumentTitle title={title} />
      <div className="wrap-anywhere">
        <h1 className="text-lg font-semibold tracking-tight">{title}</h1>
        <p className="mt-1 text-muted">{text}</p>
      </div>
      {children}
    </div>
  )
}

export const WIDE_BUTTON = { className: 'w-full' }
