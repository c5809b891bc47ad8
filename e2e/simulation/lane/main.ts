import { rmSync } from 'node:fs'
import { answerParent } from '../processes/answer'
import type { Report } from '../report'
import { runSeed } from '../run-seed'
import { startLane } from './lane'

const [programs = '', folder = ''] = process.argv.slice(2)
// Call `exit` on a signal, so that the exit handler stops Postgres.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
const lane = await startLane(programs, folder)
process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }))

const commands = {
  run: (seed: number): Promise<Report> => runSeed(lane, seed),
  stop: lane.stop,
}

export type LaneCommands = typeof commands

answerParent(commands)
