import type { Commands } from '../processes/answer'
import { Child, type Watcher } from '../processes/child'

/** The processes are killed too soon for V8's optimizing compiler to pay off. */
const SHORT_LIVED = ['--max-opt=1']
const UNWATCHED: Watcher = { line: (text) => console.error(text) }

/** A pool of one program's processes. They outlive a seed and a spare is kept warm, since starting one is slow. */
export class Pool<Offered extends Commands> {
  private readonly idle: Child<Offered>[] = []
  private readonly all = new Set<Child<Offered>>()

  constructor(
    private readonly file: string,
    private readonly clockFile: string,
  ) {}

  take(watcher: Watcher): Child<Offered> {
    while (this.idle.length < 2) {
      const child = new Child<Offered>(this.file, [this.clockFile], UNWATCHED, SHORT_LIVED)
      this.all.add(child)
      void child.ended.then(() => this.all.delete(child))
      this.idle.push(child)
    }
    return Object.assign(this.idle.shift()!, { watcher })
  }

  giveBack(child: Child<Offered>): void {
    if (child.isAlive) this.idle.unshift(Object.assign(child, { watcher: UNWATCHED }))
  }

  async stop(): Promise<void> {
    await Promise.all([...this.all].map((child) => child.kill()))
  }
}
