"""The views.* methods."""

from bot.sandbox.errors_and_limits import Json, Refusal
from bot.sandbox.state.records import View
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments


class Views:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._users = workspace.users
        self._modals = workspace.modals
        self._homes = workspace.homes
        self._inspector = workspace.inspector

    def open(self, args: Arguments) -> Json:
        return {"view": self._modals.open(args.required("trigger_id"), self._inspector.modal(args)).as_json()}

    def push(self, args: Arguments) -> Json:
        pushed = self._modals.open_on_top(args.required("trigger_id"), self._inspector.modal(args))
        return {"view": pushed.as_json()}

    def update(self, args: Arguments) -> Json:
        view = self._inspector.modal(args)
        if external_id := args.optional("external_id"):
            modal = self._modals.find(lambda each: each.view.get("external_id") == external_id)
        else:
            view_id = args.required("view_id")
            modal = self._modals.find(lambda each: each.id == view_id)
        if modal is None:
            raise Refusal("not_found")
        _check_hash(args, modal)
        self._workspace.delay_redraw(modal)
        modal.replace(view)
        return {"view": modal.as_json()}

    def publish(self, args: Arguments) -> Json:
        user_id, view = args.required("user_id"), self._inspector.home(args)
        if user_id not in self._users:
            raise Refusal("user_not_found")
        home = self._homes.of(user_id)
        _check_hash(args, home)
        if home:
            self._workspace.delay_redraw(home)
        return {"view": self._homes.publish(user_id, view).as_json()}


def _check_hash(args: Arguments, current: View | None) -> None:
    if args.optional("hash") not in (None, current.hash if current else None):
        raise Refusal("hash_conflict")
