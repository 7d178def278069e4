TAX_PERCENT = 20


def subtotal(lines):
    return sum(price * quantity for _, price, quantity in lines)


def discount(cents):
    if cents >= 50000:
        return cents // 10
    if cents >= 10000:
        return cents // 20
    return 0


def total(lines):
    net = subtotal(lines) - discount(subtotal(lines))
    return net + net * TAX_PERCENT // 100
