"""The views.* methods."""

from bot.sandbox.arguments import Arguments
from bot.sandbox.wire import Json, Refusal
from bot.sandbox.workspace import Workspace


class Views:
    def __init__(self, workspace: Workspace) -> None:
        self._modals = workspace.modals
        self._inspector = workspace.inspector

    def open(self, args: Arguments) -> Json:
        return {"view": self._modals.open(args.required("trigger_id"), self._inspector.modal(args)).as_json()}

    def update(self, args: Arguments) -> Json:
        view = self._inspector.modal(args)
        if external_id := args.optional("external_id"):
            modal = self._modals.find(lambda each: each.view.get("external_id") == external_id)
        else:
            view_id = args.required("view_id")
            modal = self._modals.find(lambda each: each.id == view_id)
        if modal is None:
            raise Refusal("not_found")
        if args.optional("hash") not in (None, modal.hash):
            raise Refusal("hash_conflict")
        self._modals.update(modal, view)
        return {"view": modal.as_json()}
