"""The blocks.validate method, which checks a payload and posts nothing."""

from bot.sandbox.errors_and_limits import FailedValidation, Json, Violation
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.validation import block_kit
from bot.sandbox.validation.schema_dsl import by_type

VIEW = by_type({"modal": block_kit.MODAL, "home": block_kit.HOME})


def validate(args: Arguments) -> Json:
    given = [name for name in ("blocks", "message", "view") if args.values.get(name)]
    if len(given) != 1:
        raise Violation("invalid_arguments", ["must provide exactly one of `blocks`, `view`, or `message`"])
    [name] = given
    payload = args.structure(name, "invalid_arguments")
    if name == "view":
        problems = list(VIEW(payload, ""))
    elif name == "message":
        problems = _message_problems(payload)
    else:
        # The pointers start at the array that was sent.
        problems = [
            problem.replace("[json-pointer:/blocks", "[json-pointer:")
            for problem in _message_problems({"blocks": payload})
        ]
    if problems:
        raise FailedValidation(f"invalid_{name}", problems)
    return {}


def _message_problems(message: object) -> list[str]:
    if isinstance(message, dict):
        if message.get("text") and "blocks" not in message:
            return []
        message = {"blocks": message.get("blocks")}
    return list(block_kit.MESSAGE(message, ""))
