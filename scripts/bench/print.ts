import type { Figures } from './load'

export function printFigures(rows: Record<string, Figures>): void {
  const round = (value: number): number => Number(value.toFixed(2))
  const toRow = ({ perSecond, p50Ms, p99Ms }: Figures): object => ({
    'per second': Math.round(perSecond),
    'p50 ms': round(p50Ms),
    'p99 ms': round(p99Ms),
  })
  console.table(Object.fromEntries(Object.entries(rows).map(([name, figures]) => [name, toRow(figures)])))
}

export function printRatio(name: string, value: number): void {
  console.log(`${value.toFixed(2).padStart(6)}  ${name}`)
}
