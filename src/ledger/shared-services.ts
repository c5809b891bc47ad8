import type { Services } from './services'

// Next bundles its own copy of our modules, and reaches the process's one `Services` through this symbol.
const SHARED = Symbol.for('budgetbrake.services')
const holder = globalThis as { [SHARED]?: Services }

export function shareServices(services: Services): void {
  holder[SHARED] = services
}

export function sharedServices(): Services {
  const services = holder[SHARED]
  if (!services) throw new Error('The app runs only inside its own server. Start it with `npm start` or `npm run dev`.')
  return services
}
