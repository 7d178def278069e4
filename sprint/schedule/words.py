"""A cron expression in plain English."""

from cron_descriptor import ExpressionDescriptor, Options

from sprint.schedule.expression import Expression


def in_words(expression: Expression) -> str:
    minute, hour, day, month, weekday = expression.text.split()
    if expression.either_day:  # the library would say that both must match
        either = (f"{minute} {hour} {day} {month} *", f"{minute} {hour} * {month} {weekday}")
        return "; and ".join(map(_describe, either))
    return _describe(expression.text)


def _describe(text: str) -> str:
    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    words: str = ExpressionDescriptor(text, options).get_description()
    return words[0].lower() + words[1:]
