import type { Command } from 'commander'
import { dataCommand } from './options'
import type * as Actions from './recovery-actions'

const actions = (): Promise<typeof Actions> => import('./recovery-actions')

export function addRecoveryCommands(program: Command): void {
  dataCommand(program, 'backup', 'Write the database to a new file, while servers go on. The secret is left out')
    .argument('<file>', 'such as books.sql.gz')
    .action(async (file: string, options: Actions.Options) => (await actions()).backup(file, options))
  dataCommand(program, 'restore', 'Load a backup into a new data folder or an empty database, and freeze it')
    .argument('<file>', 'a file that "backup" made')
    .action(async (file: string, options: Actions.Options) => (await actions()).restore(file, options))
  dataCommand(program, 'change-secret', 'Change the secret, while no server or indexer runs')
    .option(
      '--lost',
      'the old one is gone: take the present one, and delete the credentials that the old one encrypted',
    )
    .addHelpText(
      'after',
      "\nThe data folder's secret is replaced by a random one. Where BUDGETBRAKE_SECRET is set,\nthe new one is read from standard input.",
    )
    .action(async (options: Actions.Options) => (await actions()).changeSecret(options))
}
