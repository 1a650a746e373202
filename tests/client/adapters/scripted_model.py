"""A stand-in for the Messages API, whose model makes the tool calls that it is given, one a turn."""

import json

from aiohttp import web


class ScriptedModel:
    def __init__(self, calls):
        self._calls = calls
        # The `tool_result` block that came back for each call.
        self.results = []
        self.app = web.Application(client_max_size=16 << 20)
        self.app.router.add_post("/v1/messages", self._reply)

    async def _reply(self, request):
        body = await request.json()
        # Claude Code also asks for things such as a title, in calls that offer no tools.
        if not body.get("tools"):
            return _stream(body, *_text("Done."))
        blocks = [block for each in body["messages"] for block in each["content"] if isinstance(block, dict)]
        self.results = [block for block in blocks if block["type"] == "tool_result"]
        turn = len(self.results)
        if turn == len(self._calls):
            return _stream(body, *_text("Done."))
        return _stream(body, *_tool_use(f"toolu_{turn}", *self._calls[turn]))


def _text(text):
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn"


def _tool_use(id, name, args):
    block = {"type": "tool_use", "id": id, "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(args)}, "tool_use"


def _stream(body, block, delta, stop_reason):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(body['messages'])}", "type": "message", "role": "assistant", "content": []}
    events = [
        {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return web.Response(text=text, content_type="text/event-stream")
