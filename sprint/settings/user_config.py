"""The user's `config.toml`: one budget for all their projects, and defaults for `[notify]`."""

from pathlib import Path

from msgspec import Struct, structs

from sprint.settings import config
from sprint.settings.schema import Limit, Notify
from sprint.system.errors import SettingsError


class UserBudget(Struct, frozen=True):
    day: Limit = Limit()


class UserSettings(Struct, frozen=True):
    budget: UserBudget = UserBudget()
    notify: Notify = Notify()


def path() -> Path:
    import platformdirs

    return platformdirs.user_config_path("sprint") / "config.toml"


def read() -> UserSettings:
    """Return the user's settings, or the defaults if there is no file."""
    file = path()
    try:
        with file.open("rb") as opened:
            data = opened.read(config.MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return UserSettings()
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}; make it a file that you can read") from None
    table = config.load_toml(data, str(file))
    with config.explaining_mistakes(str(file)):
        _refuse_project_settings(table)
        settings = config.convert(table, UserSettings)
        config.check_notify(settings.notify)
    return settings


def notify_for(project_file: bytes) -> Notify:
    """Return the user's `[notify]`, with each key that this `sprint.toml` sets in its place."""
    own, default = config.parse(project_file).notify, read().notify
    if default == Notify():
        return own
    keys = config.load_toml(project_file, config.FILE_NAME).get("notify", {})
    return structs.replace(default, **{key: getattr(own, key) for key in keys})


def _refuse_project_settings(table: dict[str, object]) -> None:
    """A heartbeat is among them, since one project's pings would hide another's silence."""
    for name, key in (("budget", "item"), ("budget", "sprint"), ("notify", "heartbeat")):
        if isinstance(inner := table.get(name), dict) and key in inner:
            raise SettingsError(f"`{name}.{key}` is for one project; move it to {config.FILE_NAME}")
