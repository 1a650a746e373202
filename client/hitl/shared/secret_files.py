"""Which files usually hold secrets, by name. The client looks for them, and the server refuses them."""

import re
from enum import StrEnum


class FileSet(StrEnum):
    """The files of a folder that a search reads. The client says which of these sets hold no secrets."""

    ALL = "all"
    NOT_HIDDEN = "not_hidden"
    NOT_IGNORED = "not_ignored"
    # Source code, apart from that in folders which git ignores, such as node_modules.
    SOURCE = "source"
    # Those of the folder's whole git repository, which must lie in the workspace.
    TRACKED = "tracked"


# A file such as `secrets.py` or `credentials.ts` is code that handles secrets, and seldom holds them.
_SOURCE = re.compile(
    r".*\.(?:c|cc|cjs|cpp|cs|css|dart|ex|exs|go|h|hpp|html|java|js|jsx|kt|lua|md|mdx|mjs|php|py|pyi|rb|rs|rst"
    r"|scala|scss|svelte|swift|ts|tsx|vue)"
)
_TEMPLATE = re.compile(r".*[.-](?:dist|example|sample|template)")
_SECRET = re.compile(
    r"""\.env(?:rc)?(?:[._~-].*)? | \.(?:dev\.vars|flaskenv|secrets?)(?:\..*)?
      | \.(?:aws|azure|docker|gnupg|kube|password-store|ssh)
      | \.(?:boto|dockercfg|git-credentials|htpasswd|my\.cnf|netrc|npmrc|pgpass|pypirc|s3cfg|vault[_-].*)
      | \.\w*_history | _netrc | kubeconfig(?:\.ya?ml)? | auth\.json | token(?:\.json|\.txt)? | hitl\.db.*
      | id_(?:dsa|ecdsa|ed25519|rsa)(?:[._-].*)? | service[_-]?account.*\.json | client_secret.*
      | (?:.*[._-])?(?:credentials|secrets?)
          \.(?:cfg|conf|csv|ini|json|properties|toml|txt|xml|ya?ml)(?:\.\w+)?
      | .*\.(?:env|jks|kdbx|key|keystore|keytab|kubeconfig|ovpn|p12|p8|pem|pfx|ppk|tfstate|tfvars|token)
          (?:\.(?:backup|bak|json|local|old|orig)|~)?""",
    re.VERBOSE | re.DOTALL,
)
# These are also common names for a folder of code, so in such a folder only the other files count.
_SECRET_UNLESS_SOURCE = frozenset({"credentials", "secret", "secrets"})
_MAX_NAME = 255


def is_source(name: str) -> bool:
    return bool(_SOURCE.fullmatch(name.casefold()))


def is_secret(path: str) -> bool:
    """`path` is relative to the workspace. Letter case is ignored, as some file systems ignore it."""
    *folders, name = path.casefold().split("/")
    # A remote's address may have a password in it.
    if name == "config" and ".git" in folders:
        return True
    # A folder named `token` is code, like the `token` package of a parser.
    if any(_has_secret_name(each) for each in folders if each != "token"):
        return True
    if (_SOURCE.fullmatch(name) and not name.startswith(".env")) or _TEMPLATE.fullmatch(name):
        return False
    return _has_secret_name(name) or not _SECRET_UNLESS_SOURCE.isdisjoint((*folders, name))


def _has_secret_name(name: str) -> bool:
    return len(name) > _MAX_NAME or bool(_SECRET.fullmatch(name))
