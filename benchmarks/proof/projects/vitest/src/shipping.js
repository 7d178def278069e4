const RATES = { home: 400, europe: 900, world: 1500 }

export function shipping(zone, cents) {
  if (zone === 'home' && cents >= 5000) return 0
  return RATES[zone]
}
