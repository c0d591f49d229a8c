"""Text to token ids and back, without a model's weights."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from typing_extensions import Unpack

from winnow_moe import _core
from winnow_moe._options import Options, caller_of, settings_of
from winnow_moe._values import PathLike
from winnow_moe.data import DataLike, as_data, source_of


def model_name(name: PathLike) -> str:
    """A folder becomes absolute, so that a model outlasts a change of the working directory."""
    return os.path.abspath(name) if os.path.isdir(name) else os.fspath(name)


class Tokenizer:
    """A model's tokenizer and chat template. Each is read when it is first used."""

    def __init__(
        self,
        name: PathLike,
        *,
        date: str | None = None,
        template_args: Mapping[str, Any] | None = None,
    ) -> None:
        """`name` is a folder or a hub name. The template sees `date` and `template_args`."""
        self._folder = _core.fetch_description(caller_of({}), model_name(name))
        self._date = str(date or "")
        self._template_args = dict(template_args or {})

    @cached_property
    def _tokenizer(self) -> _core.Tokenizer:
        return _core.Tokenizer(self._folder)

    @cached_property
    def _template(self) -> _core.ChatTemplate:
        return _core.ChatTemplate(self._folder)

    @cached_property
    def special_tokens(self) -> dict[str, Any]:
        """The text of each special token by its name, such as "eos_token"."""
        tokens: dict[str, Any] = _core.special_tokens(self._folder)
        return tokens

    @property
    def size(self) -> int:
        """The highest id, plus one."""
        return self._tokenizer.size

    def encode(self, text: str, *, add_special_tokens: bool = True) -> list[int]:
        """Returns a text's ids. The special tokens are those that go around it, such as BOS."""
        return self._tokenizer.encode(text, add_special_tokens)

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        """Returns the text of the ids. Broken bytes become U+FFFD."""
        return self._tokenizer.decode(list(ids), skip_special_tokens)

    def render(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        add_generation_prompt: bool = False,
        variables: Mapping[str, Any] | None = None,
    ) -> str:
        """Returns a chat's text, as transformers' `apply_chat_template` does.

        `variables` are further ones of the template, such as "tools".
        """
        known = self._template_args | dict(variables or {})
        return self._template.render(messages, add_generation_prompt, self._date, known)


def tokenize(
    name: PathLike,
    data: DataLike,
    *,
    samples: int | None = None,
    max_length: int | None = None,
    pack: bool = False,
    seed: int = 0,
    **options: Unpack[Options],
) -> list[list[int]]:
    """Returns the ids of each row, for the model of this name. It downloads no weights.

    With `samples`, `max_length` or `pack`, they are the sequences that calibration would take.
    """
    source = source_of(as_data(data, samples=samples, max_length=max_length, pack=pack))
    return _core.tokenize(caller_of(options), model_name(name), source, settings_of(options, seed))
