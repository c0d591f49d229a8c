"""winnow's exception and its warning."""

import re


class InputError(ValueError):
    """A fault that you can mend. The message names the file, the place and the cause."""


class WinnowWarning(UserWarning):
    """Something about a call's input or result that you should not miss."""


# The library's messages name the flags of the command line.
_KEYWORDS = {
    "--stats": "statistics",
    "--weight": "weights",
    "--field": "fields",
    "--set": "overrides",
    "--template-arg": "template_args",
    "--for": "methods",
    "--refit": "refit",
} | {
    "--" + keyword.replace("_", "-"): keyword
    for keyword in re.findall(
        r"\w+",
        "batch data date device dtype first force format ignore_stop keep kernels layout max_kl "
        "max_length memory methods min_accuracy_kept no_prompt out pack per_token ratio reference "
        "rename samples seed size split stop_at_end_of_turn subset threads",
    )
}


def with_keywords(message: str) -> str:
    """Returns the message with each flag, such as --max-length, spelled as Python's keyword."""

    def keyword(flag: re.Match[str]) -> str:
        return f"`{_KEYWORDS[flag[0]]}`" if flag[0] in _KEYWORDS else flag[0]

    return re.sub(r"(?<![^\s(])--[a-z][a-z-]*(?![\w/])", keyword, message)
