"""Names and settings of methods, data sets and protocols."""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from ..cache import sources
from ..cache.reads import recording
from ..errors import InputError
from .settings import REQUIRED, check_arguments, settings_in

C = TypeVar("C", bound=type)
_SETTINGS = "_constructor_arguments"
_classes: dict[tuple[str, str, str], type] = {}


def register(name: str) -> Callable[[C], C]:
    """Make a method, data set or protocol class available under `name`, and check its settings."""
    if not isinstance(name, str):
        raise InputError('@register needs a name, as in @register("my_method")')
    # The name must pass through Hydra's parser as text, and is part of folder names.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or name.lower() in _HYDRA_WORDS:
        raise InputError(
            f"@register({name!r}): a name starts with a letter, holds only letters, digits, _ and -, "
            f"and is none of {', '.join(_HYDRA_WORDS)}"
        )

    def decorate(cls: C) -> C:
        cls.registered_name = name  # type: ignore[attr-defined]
        _record_arguments(cls)
        sources.authored.add(cls.__module__.partition(".")[0])
        _classes[cls.__module__, cls.__qualname__, name] = cls
        return cls

    return decorate


_HYDRA_WORDS = ("true", "false", "null", "inf", "nan")


def registered() -> list[type]:
    """Every class registered in this process so far, in order."""
    return list(_classes.values())


def name_of(plugin: object) -> str:
    """The registered name of an instance's class, or else the class's name. It is not inherited."""
    return str(vars(type(plugin)).get("registered_name", type(plugin).__name__))


def settings_of(plugin: object) -> dict[str, Any]:
    """The constructor arguments of an instance, defaults included.

    Of a class that is not registered, only those that it keeps in attributes of the same name are known.
    """
    parameters = settings_in(type(plugin))  # type: ignore[arg-type]
    given = getattr(plugin, _SETTINGS, None)
    if given is None:
        return {name: getattr(plugin, name) for name in parameters if hasattr(plugin, name)}
    defaults = {name: p.default for name, p in parameters.items() if p.default is not REQUIRED}
    settings = defaults | given
    return {name: settings[name] for name in parameters if name in settings} | settings


def _record_arguments(cls: Any) -> None:
    construct = cls.__init__
    if construct is object.__init__:
        return
    signature = inspect.signature(construct)

    @functools.wraps(construct)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given: dict[str, Any] = {}
        for name, value in list(signature.bind(self, *args, **kwargs).arguments.items())[1:]:
            spread = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            given |= value if spread else {name: value}
        check_arguments(cls, given)
        modules = sources.outside_modules(cls)
        with recording(modules) if modules else nullcontext():
            construct(self, *args, **kwargs)
        # What a subclass passes up to this constructor is not the subclass's settings.
        if type(self).__init__ is __init__:
            # Complete and in order, so that spelling out a default does not change a cache key.
            vars(self)[_SETTINGS] = given
            vars(self)[_SETTINGS] = settings_of(self)

    cls.__init__ = __init__
