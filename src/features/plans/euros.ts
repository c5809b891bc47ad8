/** The form of a price at every interface: `49.00`. */
export function formatEuros(cents: number): string {
  return String(cents).padStart(3, '0').replace(/\d\d$/, '.$&')
}
