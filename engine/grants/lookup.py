"""The keys by which the database finds the few grants of a run that may be about an action.

A grant whose key is not among an action's neither allows nor refuses it. Those found are still judged in
full. Keys are stored, so a change to them needs a migration.
"""

from engine.config.policy import Policy
from engine.content.model import Content
from engine.content.tools import SHELL_TOOLS
from engine.encoding import sha256
from engine.grants.coverage import is_too_long, whole_action, with_substance
from engine.grants.model import Grant, Scope
from engine.rules.action import Action

# This many tell `npm run build` from `npm run test`.
_WORDS_IN_KEY = 3


def key_of(grant: Grant) -> str:
    scope, tool, prefixes = grant.coverage.scope, grant.coverage.tool, grant.coverage.prefixes
    if grant.effect == "deny":
        # A refused prefix may hide in any command, under any shell tool.
        return _key("deny", scope, tool.lower()) if scope == Scope.TOOL else _key("deny", Scope.PREFIX)
    if scope == Scope.EXACT:
        return _key("allow", scope, grant.coverage.fingerprint)
    if scope == Scope.PREFIX and len(prefixes) == 1:
        return _key("allow", scope, *prefixes[0].split()[:_WORDS_IN_KEY])
    # A grant for several prefixes is tried on every call of its tool.
    return _key("allow", Scope.TOOL, tool)


def keys_for(content: Content, action: Action, policy: Policy | None) -> set[str]:
    """Refusals are looked for even if the policy has no grants, since one may be from another policy."""
    keys = {_key("deny", Scope.TOOL, action.tool.lower())}
    if action.tool.lower() in map(str.lower, SHELL_TOOLS):
        keys.add(_key("deny", Scope.PREFIX))
    if not (policy and policy.grants) or is_too_long(action):
        return keys
    keys.add(_key("allow", Scope.TOOL, action.tool))
    keys.add(_key("allow", Scope.EXACT, whole_action(with_substance(content, action))))
    for part in action.shell_parts:
        words = [word.text for word in part.command.words[:_WORDS_IN_KEY]]
        keys.update(_key("allow", Scope.PREFIX, *words[: count + 1]) for count in range(len(words)))
    return keys


def _key(*words: str) -> str:
    """A hash, so that no word of a command outlives retention in the index."""
    return sha256(ascii(" ".join(words)))[:32]
