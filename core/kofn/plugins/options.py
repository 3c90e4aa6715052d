"""A part's options are its constructor's arguments, checked against their annotations."""

import functools
import inspect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from kofn.errors import InputError
from kofn.runtime.credentials import is_credential, without_secrets

_RULES = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


@functools.lru_cache(64)
def option_parameters(part: type) -> Mapping[str, inspect.Parameter]:
    return {
        name: parameter
        for name, parameter in inspect.signature(part).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def instantiate(part: type, owner: str, options: Mapping[str, Any]) -> Any:
    """Construct `part` from `options`. `owner` names it in messages."""
    parameters = option_parameters(part)
    for name in options:
        if name not in parameters:
            known = f"Its options are: {', '.join(parameters)}." if parameters else "It takes none."
            raise InputError(f"The {owner} has no option {name!r}. {known}")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in options:
            raise InputError(f"The {owner} needs the option {name!r}.")
    checked = {}
    for name, value in options.items():
        try:
            plain = value.item() if isinstance(value, np.generic) else value
            checked[name] = _validator(part, name).validate_python(plain)
        except ValidationError as error:
            causes = dict.fromkeys(cause["msg"].lower() for cause in error.errors())
            shown = "that" if is_credential(name) else repr(without_secrets(value))
            raise InputError(
                f"The option {name} of the {owner} cannot be {shown}: {', or '.join(causes)}."
            ) from None
    return part(**checked)


@functools.cache
def _validator(part: type, name: str) -> TypeAdapter[Any]:
    annotation = option_parameters(part)[name].annotation
    if isinstance(annotation, str):
        declarer = next(base for base in part.__mro__ if "__init__" in vars(base))
        try:
            annotation = eval(annotation, vars(sys.modules[declarer.__module__]))
        except NameError:  # A type of an SDK that the plugin imports on first use.
            annotation = Any
    if annotation is inspect.Parameter.empty:
        annotation = Any
    return TypeAdapter(annotation, config=_RULES)
