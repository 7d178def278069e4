def parse(text):
    whole, _, cents = _digits(text).partition(".")
    if len(cents) > 2:
        raise ValueError(f"{text} has a fraction of a cent")
    return int(whole) * 100 + int(cents.ljust(2, "0"))


def show(cents):
    return f"${cents // 100:,}.{cents % 100:02}"


def _digits(text):
    return text.strip().lstrip("$").replace(",", "")
