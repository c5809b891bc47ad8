/**
 * Each seed that ever showed a fault in the product, with what it showed. The tests run them all.
 * A change to `scenario/` gives a seed another meaning, so such a fault also gets a small test of its own.
 */
export const FAILED_SEEDS: Record<number, string> = {}
