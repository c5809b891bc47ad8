'use client'

import { QueryClientProvider } from '@tanstack/react-query'
import { NextIntlClientProvider } from 'next-intl'
import { Tooltip } from 'radix-ui'
import { createContext, type ReactNode, useState } from 'react'
import { createApiClient, createQueryClient, TRPCProvider } from '../api/client'
import type { Locale } from '../i18n/locales'
import type { Messages } from '../i18n/messages'
import type { Theme } from './preferences'

export const ThemeContext = createContext<Theme>('system')

interface ProvidersProps {
  locale: Locale
  messages: Messages
  theme: Theme
  children: ReactNode
}

export function Providers({ locale, messages, theme, children }: ProvidersProps): ReactNode {
  const [queryClient] = useState(createQueryClient)
  const [apiClient] = useState(() => createApiClient(queryClient))
  // Times come with the data, which only the browser loads, so the server's zone never shows.
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions()
  return (
    <NextIntlClientProvider locale={locale} messages={messages} timeZone={timeZone}>
      <QueryClientProvider client={queryClient}>
        <TRPCProvider trpcClient={apiClient} queryClient={queryClient}>
          <ThemeContext value={theme}>
            <Tooltip.Provider delayDuration={150}>{children}</Tooltip.Provider>
          </ThemeContext>
        </TRPCProvider>
      </QueryClientProvider>
    </NextIntlClientProvider>
  )
}
