export function usd(micros: bigint): string {
  const size = micros < 0n ? -micros : micros
  const fraction = `${size % 1_000_000n}`.padStart(6, '0').replace(/0{1,4}$/, '')
  return `${micros < 0n ? '-' : ''}$${size / 1_000_000n}.${fraction}`
}

export const sum = (amounts: bigint[]): bigint => amounts.reduce((total, amount) => total + amount, 0n)
export const least = (one: bigint, other: bigint): bigint => (one < other ? one : other)
export const isSame = (one?: string | null, other?: string | null): boolean =>
  one?.toLowerCase() === other?.toLowerCase()
