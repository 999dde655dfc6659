"""Call a server through the official MCP SDK, and print what came back: `sdk_client.py MODE COMMAND...`."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(mode, command, *arguments):
    server = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        found = await client.call_tool("search", {"query": "francs"})
        refused = await client.call_tool("get", {"note": "none"})
        seen = {"revision": client.protocol_version, "tools": tools, "is_error": refused.is_error}
    print(json.dumps(seen | json.loads(found.content[0].text)))


asyncio.run(main(*sys.argv[1:]))
