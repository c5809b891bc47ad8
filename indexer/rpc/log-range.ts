const FIRST_BLOCKS = 2000n
const MOST_BLOCKS = 10_000n
/** A refusal that names no limit may be about one busy range, so a longer one is tried after this many answers. */
const ANSWERS_BEFORE_GROWING = 8

/** How many blocks one `eth_getLogs` may ask a provider for. */
export class LogRange {
  blocks = FIRST_BLOCKS
  private limit = MOST_BLOCKS
  private answers = 0

  refused(askedBlocks: bigint, statedLimit = 0n): void {
    // A provider that refuses the very limit that it states counts one of the ends differently.
    if (statedLimit > 0n && statedLimit <= askedBlocks)
      this.blocks = this.limit = statedLimit < askedBlocks ? statedLimit : askedBlocks - 1n
    else this.blocks = askedBlocks / 2n
    this.answers = 0
  }

  answered(askedBlocks: bigint): void {
    if (askedBlocks < this.blocks || ++this.answers < ANSWERS_BEFORE_GROWING) return
    this.blocks = 2n * this.blocks < this.limit ? 2n * this.blocks : this.limit
    this.answers = 0
  }
}
