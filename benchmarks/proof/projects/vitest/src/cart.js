export function add(cart, item) {
  if (item.quantity < 1) throw new RangeError('the quantity must be at least 1')
  const known = cart.find((each) => each.sku === item.sku)
  if (!known) return [...cart, item]
  const merged = { ...known, quantity: known.quantity + item.quantity }
  return cart.map((each) => (each === known ? merged : each))
}

export function total(cart) {
  return cart.reduce((sum, item) => sum + item.price * item.quantity, 0)
}

export function receipt(cart) {
  const rows = cart.map((item) => `${item.quantity} x ${item.sku}`)
  return [...rows, `Total ${(total(cart) / 100).toFixed(2)}`].join('\n')
}
