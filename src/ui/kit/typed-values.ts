import { parseHostEntry } from '@/core/hosts'
import { formatUsd, parseUsd } from '@/core/money'

/** The entries of a list, one to a line or pasted with commas or spaces between them. */
export function splitEntries(text: string): string[] {
  return text
    .split(/\s+/)
    .flatMap((word) =>
      word.includes('/') ? word.replace(/[,;]$/, '').split(/[,;](?=https?:\/\/|\/)/) : word.split(/[,;]/),
    )
    .filter(Boolean)
}

/** Respells each entry that can be read, and leaves the others for their error message. */
export function tidyEntries(text: string, parse: (entry: string) => string | undefined): string[] {
  return [...new Set(splitEntries(text).map((entry) => parse(entry) ?? entry))]
}

export function tidyUsd(text: string): string {
  const parsed = parseUsd(text)
  return 'micros' in parsed ? formatUsd(parsed.micros) : text.trim()
}

export function tidyHost(text: string): string {
  return parseHostEntry(text) ?? text
}
