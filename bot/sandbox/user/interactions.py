"""What people do with the controls of messages, modals and the Home tab."""

from bot.sandbox.errors_and_limits import Json, Violation, without_none
from bot.sandbox.state.directory import APP_ID, TEAM_DOMAIN, TEAM_ID
from bot.sandbox.state.records import Ack, Message, Tap, View
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.delivery import Delivery
from bot.sandbox.transport.responses import Origin, Responses
from bot.sandbox.user import input_values
from bot.sandbox.user.input_values import Value, Values
from bot.sandbox.validation import visible_text

Position = tuple[int, int]
"""The index of a block, and of a control within that block."""


class Interactions:
    def __init__(self, workspace: Workspace, delivery: Delivery, responses: Responses) -> None:
        self._workspace = workspace
        self._modals = workspace.modals
        self._delivery = delivery
        self._responses = responses

    async def click(
        self, user_id: str, surface: Message | View, label: str, nth: int = 0, values: Values | None = None
    ) -> Ack:
        """Press a button, agreeing to its confirm dialog if it has one. `surface` may be a stale copy."""
        block, button = _find_button(surface, label, nth)
        if button["type"] == "overflow":
            return await self.choose(user_id, surface, button["action_id"], button["value"])
        return await self.act(user_id, surface, block["block_id"], button["action_id"], values or {})

    def position_of(self, surface: Message | View, label: str, nth: int = 0) -> Position:
        """The position of a button in the version that is on screen."""
        shown = self._workspace.on_screen(surface)
        block, button = _find_button(shown, label, nth)
        return shown.blocks.index(block), [each for _, each in visible_text.controls([block])].index(button)

    async def tap(self, user_id: str, surface: Message | View, position: Position) -> Tap:
        """Press whatever is on screen at `position`, without looking. No confirm dialog is agreed to."""
        shown = self._workspace.on_screen(surface)
        row, column = position
        controls = list(visible_text.controls(shown.blocks[row : row + 1]))
        if column >= len(controls) or controls[column][1]["type"] != "button":
            return Tap(None, None)
        block, button = controls[column]
        if "confirm" in button:
            return Tap(button["text"]["text"], None)
        ack = await self.act(user_id, shown, block["block_id"], button["action_id"], {})
        return Tap(button["text"]["text"], ack)

    async def choose(self, user_id: str, surface: Message | View, action_id: str, value: Value) -> Ack:
        """Change a menu, a date, or a set of radio buttons or checkboxes."""
        for block, element in visible_text.controls(surface.blocks):
            if element["action_id"] == action_id:
                block_id = block["block_id"]
                return await self.act(
                    user_id, surface, block_id, action_id, {f"{block_id}/{action_id}": value}
                )
        raise LookupError(f"There is no control {action_id!r}")

    async def act(
        self, user_id: str, surface: Message | View, block_id: str, action_id: str, values: Values
    ) -> Ack:
        """Send the `block_actions` for one control, with the surface's inputs holding `values`."""
        controls = {
            (block["block_id"], each["action_id"]): each
            for block, each in visible_text.controls(surface.blocks)
        }
        element = controls[block_id, action_id]
        values = dict(values)
        # An overflow menu keeps no choice, so it is no part of the state.
        entry = values.pop(f"{block_id}/{action_id}") if element["type"] == "overflow" else None
        state = input_values.state_of(surface.blocks, values, surface.directory)
        if element["type"] == "overflow":
            options = {option["value"]: option for option in element["options"]}
            action = {"type": "overflow", "selected_option": options[entry]}
        elif element["type"] == "button":
            action = {
                key: element[key] for key in ("type", "text", "value", "style", "url") if key in element
            }
        else:
            action = state[block_id][action_id]
        ids = {"block_id": block_id, "action_id": action_id, "action_ts": self._workspace.timeline.next_ts()}
        modal_id = surface.id if isinstance(surface, View) and surface.is_modal else None
        trigger_id = self._modals.issue_trigger(user_id, modal_id)
        payload = self._payload("block_actions", user_id, trigger_id=trigger_id, actions=[{**action, **ids}])
        if isinstance(surface, View):
            payload |= {"container": {"type": "view", "view_id": surface.id}, "view": surface.as_json(state)}
        else:
            payload |= {**self._message_fields(user_id, surface), "state": {"values": state}}
        return await self._delivery.once("interactive", payload)

    async def submit(self, user_id: str, text: str | None = None, values: Values | None = None) -> Ack:
        """Submit the top modal. `text` fills its only text box; blank entries are let through to the bot."""
        modal = self._open_modal(user_id)
        if modal.submit_label is None:
            raise LookupError("The modal has no submit button")
        entered = dict(values or {})
        input_ids = [block["block_id"] for block in modal.blocks if block["type"] == "input"]
        if text is not None:
            inputs = [block for block in modal.blocks if block["type"] == "input"]
            boxes = [block for block in inputs if block["element"]["type"] != "radio_buttons"] or inputs
            if len(boxes) != 1:
                raise LookupError(f"Text needs exactly one input to go in; the modal has {input_ids}")
            entered[boxes[0]["block_id"]] = text
        view = modal.as_json(input_values.state_of(modal.blocks, entered, modal.directory))
        trigger_id = self._modals.issue_trigger(user_id, modal.id, from_submission=True)
        payload = self._payload(
            "view_submission", user_id, trigger_id=trigger_id, view=view, response_urls=[]
        )
        ack = await self._delivery.once("interactive", payload)
        if ack.ok:
            modal.submissions += 1
            try:
                self._apply_response_action(modal, Arguments(ack.payload or {}), input_ids)
            except Violation as violation:
                self._workspace.violations.append(f"view_submission ack: {violation}")
            self._workspace.announce_change()
        return ack

    async def close_modal(self, user_id: str) -> Ack:
        """Press the top modal's close button. The bot hears of it only if it set `notify_on_close`."""
        modal = self._open_modal(user_id)
        clears = modal.view.get("clear_on_close", False)
        if clears:
            self._modals.clear(user_id)
        else:
            self._modals.close(modal)
        self._workspace.announce_change()
        if not modal.view.get("notify_on_close"):
            return Ack(ok=True)
        payload = self._payload("view_closed", user_id, view=modal.as_json(), is_cleared=clears)
        return await self._delivery.once("interactive", payload)

    def _open_modal(self, user_id: str) -> View:
        modal = self._modals.top(user_id)
        if modal is None:
            raise LookupError(f"{user_id} has no modal open")
        return modal

    def _apply_response_action(self, modal: View, answer: Arguments, input_ids: list[str]) -> None:
        match answer.optional("response_action"):
            case None if not answer.values:
                self._modals.close(modal)
            case "clear":
                self._modals.clear(modal.user)
            case "update":
                modal.replace(self._workspace.inspector.modal(answer))
            case "push":
                self._modals.push(modal.user, self._workspace.inspector.modal(answer))
                modal.errors = {}
            case "errors":
                modal.errors = _checked_errors(answer.values.get("errors"), input_ids)
            case other:
                raise Violation("invalid_response_action", [f"{other!r} in {sorted(answer.values)}"])

    def _payload(self, kind: str, user_id: str, **fields: object) -> Json:
        user = self._workspace.active_user(user_id)
        enterprise_id = self._workspace.directory.enterprise_id
        return {
            "type": kind,
            "api_app_id": APP_ID,
            "team": {"id": TEAM_ID, "domain": TEAM_DOMAIN},
            "enterprise": {"id": enterprise_id} if enterprise_id else None,
            "is_enterprise_install": False,
            "user": {"id": user.id, "username": user.handle, "name": user.handle, "team_id": user.team_id},
            **fields,
        }

    def _message_fields(self, user_id: str, message: Message) -> Json:
        channel = self._workspace.active_channel(message.channel)
        origin = Origin(user_id, channel.id, self._workspace.now(), original=message, clicked=True)
        return without_none(
            container=without_none(
                type="message",
                message_ts=message.ts,
                channel_id=channel.id,
                is_ephemeral=message.only_for is not None,
                thread_ts=message.thread_ts,
            ),
            channel={"id": channel.id, "name": channel.name_in_payloads},
            # Slack does not keep ephemerals, so a click on one comes without its message.
            message=None if message.only_for else self._workspace.timeline.as_json(message),
            response_url=self._responses.issue_url(origin),
        )


def _find_button(surface: Message | View, label: str, nth: int) -> tuple[Json, Json]:
    matches = [found for found in visible_text.buttons(surface.blocks) if found[1]["text"]["text"] == label]
    if not -len(matches) <= nth < len(matches):
        raise LookupError(f"There is no button {label!r} (number {nth}) among {surface.buttons}")
    return matches[nth]


def _checked_errors(errors: object, input_ids: list[str]) -> dict[str, str]:
    if (
        isinstance(errors, dict)
        and errors
        and all(block_id in input_ids and isinstance(text, str) and text for block_id, text in errors.items())
    ):
        return errors
    raise Violation("invalid_errors", [f"{errors!r} must map some of the input blocks {input_ids} to text"])
