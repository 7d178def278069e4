import { expect } from 'vitest'

expect.extend({
  toCost: (actual, cents) => ({
    pass: actual === cents,
    message: () => `expected ${cents} cents, got ${actual}`,
  }),
})
