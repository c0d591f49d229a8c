"""What all the classes that you can register have in common: a name, and options."""

from abc import ABC
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar, cast

from winnow_moe._values import option_text
from winnow_moe.errors import InputError

Value = TypeVar("Value", bool, int, float, str)


@dataclass(frozen=True)
class Option:
    """The declaration that `option` leaves in a class."""

    default: bool | int | float | str
    help: str
    choices: tuple[str, ...]

    def __get__(self, instance: object, owner: type) -> object:
        return self if instance is None else self.default

    def parsed(self, name: str, text: str) -> object:
        if isinstance(self.default, bool):
            return text == "true"
        try:
            return type(self.default)(text)
        except ValueError:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            raise InputError(f"option '{name}' must be {kind}, not '{text}'") from None


def option(default: Value, help: str = "", *, choices: Sequence[Value] = ()) -> Value:
    """Declares an option in a class's body, as in `density = option(0.8, "the share to keep")`.

    Users set it as in "NAME:density=0.5", or sweep it in a config. An instance then has the value,
    in the type of `default`.
    """
    if not isinstance(default, bool | int | float | str):
        raise InputError(f"an option's default is a bool, an int, a float or a str: {default!r}")
    allowed = (False, True) if isinstance(default, bool) else choices
    return cast(Value, Option(default, help, tuple(map(option_text, allowed))))


class Plugin(ABC):  # noqa: B024
    """The base of every class that `register` takes. `__init__` can read the options already."""

    _kind: ClassVar[str]
    """The registry that its subclasses belong in."""

    @classmethod
    def _options(cls) -> dict[str, Option]:
        names = [name for base in reversed(cls.__mro__) for name in vars(base)]
        return {n: getattr(cls, n) for n in names if isinstance(getattr(cls, n, None), Option)}

    @classmethod
    def _with_options(cls, texts: Mapping[str, str]) -> "Plugin":
        instance = cls.__new__(cls)
        for name, declared in cls._options().items():
            setattr(instance, name, declared.parsed(name, texts[name]))
        cls.__init__(instance)
        return instance
