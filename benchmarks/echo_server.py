"""An MCP server with one tool that does nothing, for the proxies to stand in front of."""

from mcp.server.mcpserver import MCPServer

server: MCPServer[None] = MCPServer("echo", log_level="ERROR")


@server.tool()
async def echo(text: str) -> str:
    return text


server.run()
