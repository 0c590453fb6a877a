"""The one exception that users are meant to read."""


class MemdialError(ValueError):
    """Bad input or a wrong set-up. The commands print its message and no traceback."""


def check_format_version(found: object, supported: int, where: object) -> None:
    if not isinstance(found, int) or not 1 <= found <= supported:
        raise MemdialError(
            f"{where}: format version {found} is unknown to this release, which reads up to "
            f"version {supported}. Upgrade fairseq_memdial."
        )


def missing_extra(error: ModuleNotFoundError, requirement: str) -> MemdialError:
    return MemdialError(f"{error.name} is missing. Run: pip install '{requirement}'")
