export type EncodedRow = Record<string, unknown>

/** Moves many rows of a table in or out through one JSON parameter. */
export interface Table<Row> {
  /** An expression for the row called `alias`, which `decode` reads. */
  toJson(alias: string): string
  /** Inserts the rows that `encode` put in a parameter. */
  insertFrom(parameter: string): string
  /** The same, but where a row's key is taken it overwrites the `changing` fields. */
  upsertFrom(parameter: string, key: (keyof Row & string)[], changing: (keyof Row & string)[]): string
  encode(rows: Iterable<Row>): string
  decode(encoded: EncodedRow): Row
}

function columnOf(field: string): string {
  return `"${field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}"`
}

/** `types` gives the SQL type of each field of Prisma's model, so a field that is missing here does not compile. */
export function defineTable<Row extends object>(name: string, types: Record<keyof Row, string>): Table<Row> {
  const fields = Object.entries<string>(types)
  const fieldsOfType = (wanted: string): string[] =>
    fields.filter(([, type]) => type === wanted).map(([field]) => field)
  const [bigints, times] = [fieldsOfType('bigint'), fieldsOfType('timestamptz')]

  const insertFrom = (parameter: string): string =>
    `INSERT INTO ${name} (${fields.map(([field]) => columnOf(field)).join(', ')})
     SELECT * FROM json_to_recordset(${parameter}::json) AS r(${fields.map(([field, type]) => `"${field}" ${type}`).join(', ')})`

  return {
    insertFrom,
    upsertFrom: (parameter, key, changing) =>
      `${insertFrom(parameter)} ON CONFLICT (${key.map(columnOf).join(', ')})
       DO UPDATE SET ${changing.map((field) => `${columnOf(field)} = excluded.${columnOf(field)}`).join(', ')}`,
    toJson(alias) {
      // As text, since a JSON number is read as a float.
      const pairs = fields.map(
        ([field, type]) => `'${field}', ${alias}.${columnOf(field)}${type === 'bigint' ? '::text' : ''}`,
      )
      return `json_build_object(${pairs.join(', ')})`
    },
    encode(rows) {
      const encoded = Array.from(rows, (row) => {
        const copy = { ...row } as EncodedRow
        for (const field of bigints) copy[field] = (copy[field] as bigint | null)?.toString()
        for (const field of times) copy[field] = (copy[field] as Date | null)?.toISOString()
        return copy
      })
      return JSON.stringify(encoded)
    },
    decode(encoded) {
      for (const field of bigints) encoded[field] &&= BigInt(encoded[field] as string)
      for (const field of times) encoded[field] &&= new Date(encoded[field] as string)
      return encoded as Row
    },
  }
}
