"""The ways in which a benchmark can end early."""


class InputError(Exception):
    """Something that the user can mend. The run ends with status 2."""


class WinnowFailed(Exception):
    """What was measured is still reported, and the run ends with status 1."""


class Unsupported(Exception):
    """A peer cannot do this work here. It is named as not run, and the run goes on."""


def summarize(error: Exception) -> str:
    """In one short line."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:160]}"
