"""Everything that is shown of one request."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit

from blocks.viewmodel import grants, stages, status
from blocks.viewmodel.annotations import WHY, annotations
from blocks.viewmodel.buttons import (
    APPROVE_WITH_NOTE,
    HAND_OVER,
    SHOW_MASKED,
    WITHDRAW_VOTE,
    Button,
    ButtonKind,
    option_labels,
    request_buttons,
)
from blocks.viewmodel.card_links import card_for, card_link
from blocks.viewmodel.content import attachments
from blocks.viewmodel.content.masked import MaskedContent
from blocks.viewmodel.content.parts import Part
from blocks.viewmodel.forms import form_of
from blocks.viewmodel.hours import quiet_note
from blocks.viewmodel.mentions import without_the_absent
from blocks.viewmodel.text import (
    MAX_MENTIONS,
    Bold,
    Code,
    Icon,
    Person,
    Text,
    Time,
    join,
    mention_list,
    plural,
)
from engine.config.policy import Policy
from engine.content.forms import Field
from engine.content.kinds import APPROVE, Option
from engine.grants.giving import on_offer
from engine.grants.model import Coverage
from engine.permissions import Actor, Roster, may_give_grants, role_of
from engine.requests.approvals import (
    approvals_needed,
    can_still_answer,
    is_staged,
    may_approve,
    progress_of,
    stand_ins_awaited,
    voters_behind,
    waits_for_others,
    waits_for_the_absent,
    why_no_place_for,
)
from engine.requests.model import Request
from engine.requests.stages.progress import Progress
from engine.requests.timeouts import timeout_action
from hitl.shared.constants import Status
from hitl.shared.phrases import secrets_masked


@dataclass(frozen=True)
class RequestViewModel:
    request: Request
    content: MaskedContent
    policy: Policy | None
    roster: Roster
    # Its newest revision, if it has one.
    revision: Request | None = None
    # Retention has erased its content.
    erased: bool = False
    # `content` shows values that are otherwise masked, to one person.
    revealed: bool = False
    # None for a card in Slack, which is the same for everybody who sees it.
    viewer: Actor | None = None
    dashboard_url: str = ""

    def seen_by(self, viewer: Actor) -> Self:
        return replace(self, viewer=viewer)

    # What it is about

    @property
    def heading(self) -> str:
        return status.heading(self.request)

    @property
    def asked_by(self) -> Text:
        return status.asked_by(self.request)

    @property
    def annotations(self) -> tuple[Part, ...]:
        has_reason = any(part.label == WHY for part in self.content.parts)
        lines = annotations(self.request, "card", has_reason, self.content.edits)
        return tuple(Part(line.label, line.text) for line in lines)

    @property
    def parts(self) -> tuple[Part, ...]:
        """All that follows the title, for a surface that has room for it."""
        parts = () if self.erased else (*self.annotations, *self.content.parts)
        return tuple(sorted(parts, key=lambda part: not part.is_summary))

    @property
    def masks_note(self) -> Text:
        return (Icon("🔒"), secrets_masked(self.content.masks)) if self.content.masks else ()

    @property
    def link_hosts(self) -> Text:
        """Says where the caller's links lead, for a surface that shows only their labels."""
        hosts = dict.fromkeys((urlsplit(link.url).hostname or "")[-60:] for link in self.content.links)
        return ("Links go to ", *join(", ", [(Code(host),) for host in hosts])) if hosts else ()

    def files_note(self, to: str) -> Text:
        """Where the attachments are, for the card that went to `to`."""
        return () if self.erased else attachments.whereabouts(self.request, to, self.dashboard_url)

    def card_link(self, workspace_url: str, reader: str) -> Text:
        """Gives the request's id if it has no card that the reader can open."""
        card = card_for(reader, self.request.delivery.cards)
        return card_link(card, workspace_url) if card else (Code(self.request.id),)

    # Where it stands

    @cached_property
    def _progress(self) -> Progress | None:
        """None for a plain quorum, and once the request has ended."""
        request, policy = self.request, self.policy
        if not (policy and request.is_open and is_staged(request, policy)):
            return None
        return progress_of(request, policy, self.roster)

    def to_mention(self, in_a_thread: bool = False) -> list[str]:
        """The approvers who have yet to answer. In a thread, mentioning the channel notifies nobody."""
        request, policy, roster = self.request, self.policy, self.roster
        if policy is None:
            return []
        stand_ins = sorted(stand_ins_awaited(request, policy, roster))
        room = self._max_called - len(stand_ins)
        if self._progress:
            ids = stages.to_mention(self._progress, roster, in_a_thread, room)
        else:
            named = roster.mentions_in_a_thread if in_a_thread else roster.mentions
            ids = without_the_absent(named, roster, room)
            spoken_for = request.voted_for.values()
            ids = [id for id in ids if can_still_answer(id, request, policy) and id not in spoken_for]
        return list(dict.fromkeys([*stand_ins, *ids]))

    @property
    def _max_called(self) -> int:
        return stages.MAX_CALLED if self._progress else MAX_MENTIONS

    @property
    def deciders(self) -> Text:
        request = self.request
        label = "Waiting for:" if self._progress else "Who may decide:"
        lines = [(label, mention_list(self.to_mention(), self._max_called) or ("nobody at present",))]
        # Naming those who are away would ping them.
        if away := len(self.roster.approvers.intersection(self.roster.away)):
            lines.append(("Away:", (f"{away} {plural(away, 'approver')}",)))
        if leads := self.roster.leads_of(request).difference(self.roster.away):
            lines.append(("Escalated to:", mention_list(sorted(leads), limit=10)))
        if request.assignees:
            lines.append(("Assigned to:", mention_list(request.assignees)))
        if (handover := request.delivery.handover) and handover.to not in request.voters:
            lines.append(("Handed to:", (Person(handover.to), " by ", Person(handover.by))))
        if not self._progress and (needed := approvals_needed(request, self.policy)) > 1:
            voters = (" (", *status.voter_list(request.approvals.votes), ")") if request.voters else ()
            lines.append(("Approvals:", (f"{len(request.voters)} of {needed}", *voters)))
        by_stage = (
            stages.stage_lines(self._progress, self.viewer is not None, self.roster.away)
            if self._progress
            else ()
        )
        return join("\n", [*((Bold(label), " ", *text) for label, text in lines), by_stage])

    def vote_notes(self, whole: bool) -> list[Text]:
        """`whole` is whether the surface has room for all of them."""
        return stages.vote_notes(self.request, 250, 10_000) if whole else stages.vote_notes(self.request, 3)

    @property
    def approved_so_far(self) -> Text:
        votes = self.request.approvals.votes
        return ("approved so far by ", *status.voter_list(votes)) if votes else ()

    @property
    def deadline(self) -> Text:
        """What happens to an open request if nobody decides, and when."""
        return join("\n", [quiet_note(self.request), self.what_happens_next])

    @property
    def what_happens_next(self) -> Text:
        request, at = self.request, self.request.deadline
        if request.status == Status.PAUSED:
            expiry = (" Expires ", Time(at), ".") if at else ()
            return (Icon("⏸️"), *self._why_paused, ". The task is still waiting.", *expiry)
        assert at is not None
        action = timeout_action(request, self.policy)
        if at == request.timers.expires_at or action == "reject":
            return (Icon("⏳"), "Expires ", Time(at), " if nobody decides")
        if action == "approve":
            return (Icon("⚠️"), Bold("Approved automatically"), " ", Time(at), " unless somebody objects")
        return (Icon("⏳"), "Pauses ", Time(at), " if nobody decides")

    @property
    def _why_paused(self) -> Text:
        if self.request.paused_by:
            return (Bold("Paused"), " by ", Person(self.request.paused_by))
        if self._progress and self.roster.is_known and (short := self._progress.unfillable):
            return (Bold("Paused:"), " too few people are left for the stage ", Code(short[0].name))
        if self.policy and waits_for_the_absent(self.request, self.policy, self.roster):
            return (Bold("Paused:"), " the people who could decide are away")
        why = "no decision came in time" if self.to_mention() else "nobody is left to decide"
        return (Bold("Paused:"), f" {why}")

    @property
    def outcome(self) -> Text:
        return status.outcome(self.request)

    @property
    def grant_note(self) -> Text:
        return grants.summary(self.request, self.policy)

    @property
    def revision_note(self) -> Text:
        """A revision is decided in the thread, so the card in the channel has to point to it."""
        revision = self.revision
        if revision is None:
            return ()
        waiting = (Icon("✋"), Bold("Waiting for a decision"))
        state = status.outcome(revision, limit=3) if revision.outcome else waiting
        place = "is in the thread"
        if revision.decided_by_rule:
            place = "needed nobody"
        elif revision.policy != self.request.policy:
            place = f"went to the {revision.policy} policy"
        where = (" The latest version, ", Code(revision.id), f", {place}: ")
        return (Icon("↪️"), Bold("Revised."), *where, *state)

    # What can be pressed. The engine checks every press again.

    @property
    def may_act(self) -> bool:
        if not self.request.is_open:
            return False
        return self.viewer is None or role_of(self.viewer, self.request, self.roster) is not None

    @property
    def why_not_act(self) -> str | None:
        barred = self.request.is_open and not self.may_act
        return "You may see this request, but not decide it." if barred else None

    @property
    def why_not_approve(self) -> str | None:
        request, policy, viewer = self.request, self.policy, self.viewer
        if not (viewer and policy and request.approves):
            return None
        if not may_approve(viewer.id, request.requested_by, policy):
            return "You asked for this, so somebody else must approve it."
        progress = self._progress
        if self.roster.stood_in_for(viewer.id):
            progress = progress_of(request, policy, self.roster)
        if progress and self.may_act and not progress.counts(viewer.id):
            problem = why_no_place_for(viewer.id, progress, self.roster)
            return problem and f"{problem[0].upper()}{problem[1:]}."
        waits = waits_for_others(viewer.id, request, policy)
        return "You have approved. It waits for other people." if waits else None

    @cached_property
    def option_labels(self) -> list[tuple[str, str]]:
        """Kept, because masking them takes time and a card is laid out more than once."""
        return option_labels(self.request.options)

    def buttons(self, whole: bool) -> list[Button]:
        """`whole` is whether the surface shows everything that an approval would cover."""
        if not self.may_act:
            return []
        return request_buttons(
            self.request,
            self.option_labels,
            whole=whole,
            revealed=self.revealed,
            why_not_approve=self.why_not_approve,
            offers_a_grant=bool(self._on_offer(APPROVE)),
            require_reason=self.requires_reason,
        )

    def note_buttons(self, whole: bool) -> list[Button]:
        """Offered only beside an Approve that takes one click. Every other leads to a form with a note."""
        is_one_click = self.request.approves and any(
            each.kind is ButtonKind.DECIDE and each.option_id == APPROVE.id for each in self.buttons(whole)
        )
        return [APPROVE_WITH_NOTE._replace(why_not=self.why_not_approve)] if is_one_click else []

    @property
    def handover_buttons(self) -> list[Button]:
        return [HAND_OVER] if self.may_act else []

    @property
    def withdraw_buttons(self) -> list[Button]:
        """It goes last, so that nothing else moves when it comes or goes."""
        request = self.request
        voters = voters_behind(request.approvals.votes) if request.is_open else ()
        return [WITHDRAW_VOTE] if voters and (self.viewer is None or self.viewer.id in voters) else []

    @property
    def requires_reason(self) -> bool:
        return bool(self.policy and self.policy.require_reason)

    def form_of(self, option: Option) -> tuple[Field, ...]:
        return form_of(option, self.requires_reason)

    def grant_form(self, option: Option) -> grants.GrantForm | None:
        """The inputs with which that answer can be given for similar actions too."""
        offered = self._on_offer(option)
        if not (offered and self.policy and self.policy.grants):
            return None
        if option.status == Status.APPROVED:
            return grants.allow_form(self.request, offered, self.policy.grants.max)
        return grants.deny_form(self.request, offered)

    def _on_offer(self, option: Option) -> tuple[Coverage, ...]:
        if self.viewer and not may_give_grants(self.viewer, self.request.policy, self.roster):
            return ()
        return on_offer(self.request, option, self.policy)

    @property
    def secondary_buttons(self) -> list[Button]:
        """Those that change only what the person sees."""
        return [SHOW_MASKED] if self.may_act and self.content.revealable else []
