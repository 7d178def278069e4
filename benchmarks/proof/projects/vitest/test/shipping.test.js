import { expect, test } from 'vitest'
import { shipping } from '../src/shipping.js'
import zones from './fixtures/zones.json'

test.each(zones)('ships to %s', (zone, cents) => {
  expect(shipping(zone, 1000)).toCost(cents)
})

test('ships a large order free', () => {
  expect(shipping('home', 5000)).toBe(0)
})
