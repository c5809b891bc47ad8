import { expect, test } from 'vitest'
import { plantedSource, PLANTED_FAULTS } from './planted-faults'

test.each(PLANTED_FAULTS)("the ledger's source still takes the fault: $name", async (plant) => {
  expect(await plantedSource(plant)).toContain(plant.replacement)
})
