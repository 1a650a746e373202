"""Judges a call's paths by what the client saw. A path that it did not resolve is unknown."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from engine.content.model import Workspace
from engine.shell.syntax import Word
from hitl.shared.secret_files import FileSet, is_secret

# Shells differ on `[...]` and `**`, and a quoted wildcard is none.
_SIMPLE_GLOB = re.compile(r"""(?:[^'"\\\[*]|\*(?!\*)|'[^'\\\[*?]*+'|"[^"\\\[*?]*+")++""")
# These lead somewhere else for each process, so the client's answer is not the command's.
_PER_PROCESS = re.compile(r"/++(?:proc|dev/fd|dev/std\w++)(?:/|$)")


@dataclass(frozen=True)
class Directory:
    """A folder from which relative paths start."""

    workspace: Workspace
    # Absolute, with links resolved.
    path: str

    @property
    def is_inside(self) -> bool:
        return self._is_inside(self.path)

    def enter(self, path: str) -> "Directory | None":
        real = self._real(path)
        return Directory(self.workspace, real) if real else None

    def names_of(self, path: str) -> tuple[str, str] | None:
        """The path as written and as resolved, both from the root. None if it may lead outside."""
        real = self._real(path)
        if not (real and self._is_inside(real)):
            return None
        written = "/" + posixpath.join(self.path, path).lstrip("/")
        return posixpath.relpath(written, self.workspace.root), real[len(self.workspace.root) + 1 :]

    def may_read(self, path: str) -> bool:
        names = self.names_of(path)
        return names is not None and not any(map(is_secret, names))

    def may_search(self, path: str, *file_sets: FileSet) -> bool:
        """Whether the client found no secrets under the path, in any one of these sets of files."""
        clean = self.workspace.no_secrets.get(self._real(path) or "", ())
        return self.may_read(path) and any(each in clean for each in file_sets)

    def matches(self, glob: str) -> list[str] | None:
        return self.workspace.globs.get(posixpath.join(self.path, glob))

    def expand(self, word: Word) -> list[Word] | None:
        """A glob itself, which the program gets if nothing matches, and then all that it matches.

        They keep the `glob` flag: the program gets only some of them, so none may count as a script, a
        pattern or an option's value.
        """
        if word.literal:
            return [word]
        matches = self.matches(word.text)
        if matches is None or word.computed or word.tilde or not _SIMPLE_GLOB.fullmatch(word.source):
            return None
        # In some shells `.*` matches `..`.
        if any(each[:1] == "." and each != ".." and fnmatchcase("..", each) for each in word.text.split("/")):
            return None
        # A file whose name starts with a dash would be taken for an option.
        if any(each.startswith("-") for each in matches):
            return None
        texts = [word.text, *matches]
        # One such as `--include=*.py` matches nothing, and so stays as it is.
        is_glob = not word.text.startswith("-")
        words = [Word(each, glob=is_glob, source=each) for each in texts]
        return words if all(map(self.names_of, texts)) else None

    def _real(self, path: str) -> str | None:
        written = posixpath.join(self.path, path)
        real = self.workspace.paths.get(written)
        # zsh replaces `=ls` with the path of that program.
        if not real or path.startswith("=") or _PER_PROCESS.match(posixpath.normpath(written)):
            return None
        return real if real == posixpath.normpath(real) else None

    def _is_inside(self, real: str) -> bool:
        root = self.workspace.root
        return root.startswith("/") and root != "/" and (real == root or real.startswith(root + "/"))
