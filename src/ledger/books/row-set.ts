/** The rows of one table that a transaction has loaded or added, with its changes to them. */
export class RowSet<Row extends { id: string }, Progress extends Partial<Row>> {
  readonly changed = new Set<Row>()
  private readonly rows = new Map<string, Row>()

  get(id: string): Readonly<Row> | undefined {
    return this.rows.get(id)
  }

  filter(matches: (row: Row) => boolean): Readonly<Row>[] {
    const found: Row[] = []
    for (const row of this.rows.values()) if (matches(row)) found.push(row)
    return found
  }

  /** A row that is read twice keeps the changes made in between. */
  remember(row: Row): void {
    if (!this.rows.has(row.id)) this.rows.set(row.id, row)
  }

  add(row: Row): void {
    this.rows.set(row.id, row)
    this.changed.add(row)
  }

  update(row: Readonly<Row>, progress: Progress): void {
    if (this.rows.get(row.id) !== row) throw new Error(`${row.id} was not loaded in this transaction`)
    this.changed.add(Object.assign(row, progress))
  }
}
