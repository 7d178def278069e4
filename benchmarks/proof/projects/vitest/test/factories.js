export const item = (changes) => ({ sku: 'pen', price: 250, quantity: 2, ...changes })
