/** The code of a system error (`ENOENT`) or of a Postgres error (`57P03`). */
export function errorCode(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined
}
