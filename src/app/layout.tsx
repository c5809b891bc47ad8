import { GeistMono } from 'geist/font/mono'
import { GeistSans } from 'geist/font/sans'
import type { Metadata } from 'next'
import type { ReactNode } from 'react'
import { MESSAGES } from '@/ui/i18n/messages'
import { Providers } from '@/ui/shell/providers'
import { readPreferences } from '@/ui/shell/read-preferences'
import '@/ui/theme.css'

export const metadata: Metadata = { icons: '/icon.svg', robots: 'noindex' }

export default async function RootLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const { locale, theme } = await readPreferences()
  return (
    <html lang={locale} data-theme={theme} className={`${GeistSans.variable} ${GeistMono.variable}`}>
      <body>
        <Providers locale={locale} messages={MESSAGES[locale]} theme={theme}>
          {children}
        </Providers>
      </body>
    </html>
  )
}
