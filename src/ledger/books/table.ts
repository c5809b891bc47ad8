export type EncodedRow = Record<string, unknown>

/** Moves many rows of a table in or out through one JSON parameter. */
export interface Table<Row> {
  name: string
  /** The values of a row's key, as one text. */
  keyOf(row: Row): string
  /** The statement that writes the rows that `encode` put in a parameter. */
  writeFrom(parameter: string): string
  encode(rows: Iterable<Row>): string
  /** Reads what `to_json` makes of a row. Its numbers pass through a float, which is exact up to `MAX_MICROS`. */
  decode(encoded: EncodedRow): Row
}

/** On a conflict on `key`, the `changing` fields are overwritten. If there are none, the new row is dropped. */
export interface Conflict<Row> {
  key: (keyof Row & string)[]
  changing: (keyof Row & string)[]
}

function columnOf(field: string): string {
  return field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)
}

function describeConflict<Row>({ key, changing }: Conflict<Row>): string {
  const updates = changing.map(columnOf).map((column) => `"${column}" = excluded."${column}"`)
  return `ON CONFLICT (${key.map(columnOf).join(', ')}) DO ${updates.length > 0 ? `UPDATE SET ${updates.join(', ')}` : 'NOTHING'}`
}

/** The SQL type of each field that is not plain text, so that a field which is missing here does not compile. */
type Types<Row> = { [Field in keyof Row as string extends NonNullable<Row[Field]> ? never : Field]: string }

/** `names` has every field of the row, as Prisma's `…ScalarFieldEnum` does. Without a `conflict`, rows are only added. */
export function defineTable<Row extends object>(
  name: string,
  names: Record<keyof Row, string>,
  types: Types<Row> & Partial<Record<keyof Row, string>>,
  conflict?: Conflict<Row>,
): Table<Row> {
  const fields = Object.keys(names).map((field) => ({
    field,
    type: types[field as keyof Row] ?? 'text',
    column: columnOf(field),
  }))
  const key: string[] = conflict?.key ?? ['id']
  // A row travels as an array. Its field names would be half of what Postgres has to parse.
  const values = fields.map(({ type }, index) => {
    if (type === 'text[]') return `ARRAY(SELECT jsonb_array_elements_text(r -> ${index}))`
    return `(r ->> ${index})::${type}`
  })
  const into = `INSERT INTO ${name} (${fields.map(({ column }) => `"${column}"`).join(', ')}) SELECT ${values.join(', ')}`
  const onConflict = conflict ? describeConflict(conflict) : ''

  return {
    name,
    keyOf: (row) => key.map((field) => (row as EncodedRow)[field]).join(' '),
    writeFrom: (parameter) => `${into} FROM jsonb_array_elements(${parameter}::jsonb) AS r ${onConflict}`,
    encode(rows) {
      // Most of a batch's times are the same one.
      let last = { time: undefined as unknown, text: '' }
      const encodeValue = (value: unknown, type: string): unknown => {
        if (value === null) return null
        if (type === 'timestamptz')
          return (last = value === last.time ? last : { time: value, text: (value as Date).toISOString() }).text
        // Send `json` as text, because `jsonb` would reorder its keys.
        if (type === 'json') return JSON.stringify(value)
        return type === 'bigint' ? (value as bigint).toString() : value
      }
      return JSON.stringify(
        Array.from(rows, (row) => fields.map(({ field, type }) => encodeValue((row as EncodedRow)[field], type))),
      )
    },
    decode(encoded) {
      const row: EncodedRow = {}
      for (const { field, type, column } of fields) {
        const value = encoded[column]
        if (value !== null && type === 'bigint') row[field] = BigInt(value as number)
        else row[field] = value !== null && type === 'timestamptz' ? new Date(value as string) : value
      }
      return row as Row
    },
  }
}

/** The rows of one table that a transaction has loaded or added, with its changes to them. */
export class RowSet<Row, Changes extends Partial<Row> = Partial<Row>> {
  readonly changed = new Map<string, Row>()
  private readonly rows = new Map<string, Row>()

  constructor(readonly table: Table<Row>) {}

  get(key: string): Readonly<Row> | undefined {
    return this.rows.get(key)
  }

  filter(matches: (row: Row) => boolean): Readonly<Row>[] {
    const found: Row[] = []
    for (const row of this.rows.values()) if (matches(row)) found.push(row)
    return found
  }

  /** A row that is read twice keeps the changes made in between. */
  remember(row: Row): void {
    const key = this.table.keyOf(row)
    if (!this.rows.has(key)) this.rows.set(key, row)
  }

  /** Adds a row, replacing any with the same key. */
  add(row: Row): void {
    const key = this.table.keyOf(row)
    this.rows.set(key, row)
    this.changed.set(key, row)
  }

  /** Adds a row, unless one with the same key is already here. */
  addOnce(row: Row): void {
    if (!this.rows.has(this.table.keyOf(row))) this.add(row)
  }

  update(row: Readonly<Row>, changes: Changes): void {
    const key = this.table.keyOf(row)
    if (this.rows.get(key) !== row) throw new Error(`${key} was not loaded in this transaction`)
    this.changed.set(key, Object.assign(row, changes))
  }
}
