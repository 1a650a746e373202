"""Who may see what, by the people now behind each policy. The rules are in engine/permissions.py."""

from bot.config.provider import ConfigProvider
from bot.services.shared.people import People
from engine.permissions import AccessFacts, Actor, is_named_in, listed_role, may_see, role_of, sees_everything
from engine.requests.model import Request


class Access:
    def __init__(self, config: ConfigProvider, people: People) -> None:
        self._config = config
        self._people = people

    def may_see(self, actor: Actor, request: AccessFacts) -> bool:
        return may_see(actor, request, self._people.roster(request.policy))

    def is_unconfirmed(self, actor: Actor, request: AccessFacts) -> bool:
        """Whether the person is listed for the request, but Slack has not vouched for their account."""
        roster = self._people.roster(request.policy)
        return listed_role(actor, request, roster) is not None and not roster.is_checked(actor.id)

    def was_moved_from(self, actor: Actor, request: Request) -> bool:
        """Whether the actor is named in a policy under which it was asked before an edit."""
        earlier = request.routing.moved_from if request.routing else ()
        return any(is_named_in(actor, name, self._people.roster(name)) for name in earlier)

    def may_act(self, actor: Actor, request: AccessFacts) -> bool:
        """Decides which controls to show a person. The engine checks again when they act."""
        return role_of(actor, request, self._people.roster(request.policy)) is not None

    def sees_everything(self, actor: Actor) -> bool:
        return sees_everything(actor, self._people.roster(""))

    def policies_naming(self, actor: Actor) -> list[str]:
        return [
            name
            for name in self._config.current.policies
            if is_named_in(actor, name, self._people.roster(name))
        ]
