import { expect, test } from 'vitest'
import { add, receipt, total } from '../src/cart.js'
import { item } from './factories.js'

test('merges the same product', () => {
  expect(add([item()], item())[0].quantity).toBe(4)
})

test('refuses an empty line', () => {
  expect(() => add([], item({ quantity: 0 }))).toThrow(RangeError)
})

test('adds up', () => {
  expect(total([item()])).toCost(500)
})

test('prints a receipt', () => {
  expect(receipt([item()])).toMatchSnapshot()
})
