from invoices import money, totals


def render(lines):
    rows = [f"{quantity} x {name}: {money.show(price)}" for name, price, quantity in lines]
    rows.append(f"Total: {money.show(totals.total(lines))}")
    return "\n".join(rows) + "\n"
