import { type ChildProcess, fork } from 'node:child_process'
import { createInterface } from 'node:readline'
import type { Answer, Commands } from './answer'

const NODE_FLAGS = ['--no-wasm-tier-up', '--no-wasm-dynamic-tiering', '--min-semi-space-size=16']

class ProcessEnded extends Error {}

export interface Watcher {
  line(text: string): void
  /** Called when the process ends without having been killed. */
  crashed?(how: string): void
  told?(message: Record<string, string>): void
}

/** A process that `answerParent` serves. */
export class Child<Offered extends Commands> {
  readonly ready: Promise<void>
  readonly ended: Promise<void>
  isAlive = true
  private readonly process: ChildProcess
  private readonly waiting = new Map<number, (answer?: Answer) => void>()
  private questions = 0

  constructor(
    file: string,
    args: string[],
    public watcher: Watcher,
    flags: string[] = [],
  ) {
    // Pass none of our environment, whose settings could name a real service.
    const env = {
      PATH: process.env.PATH,
      TMPDIR: process.env.TMPDIR,
      HOME: process.env.HOME,
      NODE_ENV: 'production',
    } as const
    this.process = fork(file, args, {
      env,
      execArgv: [...NODE_FLAGS, ...flags],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    })
    createInterface(this.process.stderr!).on('line', (text) => this.watcher.line(text))
    this.ended = new Promise((resolve) =>
      this.process.once('close', (code, signal) => {
        if (this.isAlive) this.watcher.crashed?.(signal ?? `status ${code}`)
        this.isAlive = false
        for (const settle of this.waiting.values()) settle()
        resolve()
      }),
    )
    this.ready = Promise.race([
      this.ended,
      new Promise<void>((resolve) => this.process.once('message', () => resolve())),
    ])
    this.process.on('message', (message: Answer | string) => {
      if (typeof message === 'string') return
      if ('id' in message) this.waiting.get(message.id)?.(message)
      else this.watcher.told?.(message)
    })
  }

  get pid(): number | undefined {
    return this.process.pid
  }

  /** Throws `ProcessEnded` if the process ends first. */
  async ask<Name extends keyof Offered & string>(
    name: Name,
    input?: Parameters<Offered[Name]>[0],
  ): Promise<Awaited<ReturnType<Offered[Name]>>> {
    await this.ready
    const id = ++this.questions
    const answer = await new Promise<Answer | undefined>((resolve) => {
      if (!this.isAlive) return resolve(undefined)
      this.waiting.set(id, resolve)
      this.process.send({ id, name, input }, () => undefined)
    })
    this.waiting.delete(id)
    if (!answer) throw new ProcessEnded(`The process ended during ${name}.`)
    if (answer.error) throw new Error(answer.error)
    return answer.result as Awaited<ReturnType<Offered[Name]>>
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.isAlive = false
    this.process.kill(signal)
    return this.ended
  }
}

export function ignoreEnded(error: unknown): undefined {
  if (!(error instanceof ProcessEnded)) throw error
}
