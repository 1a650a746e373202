"""Which files of the policy folder are read. None that might hold a policy is passed over in silence."""

from fnmatch import fnmatchcase
from pathlib import Path

_SUFFIXES = (".yaml", ".yml")
# Hidden names include `..data` and the dated folder of a Kubernetes ConfigMap, which hold every file again.
_HIDDEN = (".*",)
_BACKUPS = (
    "*~",
    "#*#",
    "*.bak",
    "*.orig",
    "*.rej",
    "*.old",
    "*.save",
    "*.swp",
    "*.tmp",
    "*.dpkg-*",
    "*.rpm*",
)
_NOTES = ("*.md", "readme*", "codeowners", "owners", "lost+found")


def policy_files(folder: Path, main_file: Path) -> list[Path]:
    """Raises ValueError. The main file may be in the folder too, as in a ConfigMap."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise ValueError(f"cannot read {folder}: {error.strerror}") from None
    files = []
    for path in entries:
        name = path.name.lower()
        if _is_among(name, _HIDDEN) or path.resolve() == main_file.resolve():
            continue
        if name.endswith(_SUFFIXES):
            files.append(path)
        elif path.is_dir() and not _is_among(name, _NOTES):
            raise ValueError(
                f"{path} is a folder, which would not be read; move its files up, or move it out"
            )
        elif not _is_among(name, (*_BACKUPS, *_NOTES)):
            raise ValueError(f"{path} would not be read; end its name with .yaml, or move it out")
    if not files:
        raise ValueError(f"{folder} holds no .yaml file; add one, or remove this line")
    return files


def _is_among(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, each) for each in patterns)
