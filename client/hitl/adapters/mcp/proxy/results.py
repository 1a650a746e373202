"""The tool results that the proxy writes itself."""

import mcp_types as types

NOT_RUN = "The tool was not run."
MAY_HAVE_RUN = "The tool may or may not have taken effect: check before you call it again."
KEPT = "This is the result of an earlier, identical call, which had not collected it. The tool ran once."


def error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def with_note(result: types.CallToolResult, note: str) -> types.CallToolResult:
    return result.model_copy(update={"content": [*result.content, types.TextContent(text=note)]})


def of_another_call(result: types.CallToolResult) -> types.CallToolResult:
    notice = error(
        "An identical call was waiting for the same approval, and the tool ran once, for that call. "
        "Call it again only if it should run a second time. That call's result follows."
    )
    return notice.model_copy(update={"content": [*notice.content, *result.content]})


def pending(request_id: str, earlier_run: str | None) -> types.CallToolResult:
    """It is an error, so that no host or model takes it for the tool's own result."""
    so_far = f"{earlier_run}: check that before you go on." if earlier_run else NOT_RUN
    return error(
        f"Still pending: nobody has decided on {request_id} yet, which is normal. {so_far} "
        "Call it again with the same arguments to keep waiting; people are not asked twice."
    )


def running(request_id: str) -> types.CallToolResult:
    return error(
        f"Still running: {request_id} was approved, and the tool has not finished. "
        "Call it again with the same arguments to get its result; it will not run twice."
    )
