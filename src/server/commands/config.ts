import type { Command } from 'commander'
import type { ApplyCommandOptions } from './apply'
import type { ExportOptions } from './export'
import { organizationCommand } from './options'
import type { PlanCommandOptions } from './plan'

export function addConfigCommands(program: Command): void {
  const fileCommand = (name: string, description: string): Command =>
    organizationCommand(program, name, description)
      .argument('<file>', 'the config, in YAML or JSON')
      .option('--prune', 'also remove what the file leaves out')
      .option('--json', 'print the changes as JSON')

  organizationCommand(program, 'export', 'Print an organization as a config file')
    .option('--json', 'as JSON, not YAML')
    .action(async (options: ExportOptions) => (await import('./export')).exportOrganization(options))

  fileCommand(
    'plan',
    'Show what a config file would change. Exits with 0 for nothing, 2 for changes, 3 if any loosens',
  ).action(async (file: string, options: PlanCommandOptions) => (await import('./plan')).plan(file, options))

  fileCommand('apply', 'Make the changes of a config file, all or none')
    .option('--refuse-loosening', 'change nothing if any change loosens')
    .option('--allow-pause', 'go ahead even if card payments may be declined meanwhile')
    .action(async (file: string, options: ApplyCommandOptions) => (await import('./apply')).apply(file, options))
}
