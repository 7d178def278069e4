"""The MCP server, through the official client."""

import asyncio
import os

from tests.support.repo import SPRINT, boxes


def converse(repo, conversation, **env):
    from mcp import Client, StdioServerParameters  # slow, so only the worker that needs it pays

    arguments = [*SPRINT[1:], "-C", str(repo.root), "mcp"]
    server = StdioServerParameters(command=SPRINT[0], args=arguments, env=dict(os.environ) | env)

    async def connected():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await conversation(client, call)

    asyncio.run(connected())


def test_a_client_creates_lists_and_deletes(repo):
    async def conversation(client, call):
        loop = await call("create_loop", prompt="Call Ann", at="3pm", remind=True)
        watcher = await call("create_watcher", title="Dump", kind="file_exists", path="dump")
        assert [each["id"] for each in (await call("list_loops"))["loops"]] == [loop["id"]]
        assert "T15:00" in loop["next"] and len((await call("list_watchers"))["watchers"]) == 1
        assert b"-sweep" in repo.crontab
        await call("delete_loop", id=loop["id"])
        await call("delete_watcher", id=watcher["id"])
        assert (await call("list_loops"), repo.crontab) == ({"loops": []}, b"")

        await call("add_item", text="b\n  - check: `touch ran`")
        assert (await call("status"))["items"] == {"open": 2}
        assert repo.json("list")["items"][1]["checks"] == []
        assert (await call("tell", item="a", text="Use euros"))["state"] == "open"
        assert "Use euros" in repo.sprint("fire", "--dry-run").stdout
        assert "not a cron expression" in await call("create_loop", prompt="x", cron="soon")
        schemas = [tool.input_schema for tool in (await client.list_tools()).tools]
        assert len(schemas) == 9 and "command" not in str(schemas) and "shell" not in str(schemas)

    converse(repo.set_up(boxes("a")), conversation)


def test_inside_a_firing_it_only_reads(repo):
    async def conversation(client, call):
        assert "refused inside" in await call("create_loop", prompt="x", every="5m")
        assert (await call("status"))["state"] == "ready"

    converse(repo.set_up(boxes("a")), conversation, SPRINT_FIRING="7")
