"""Listing the workers on a Temporal server that has dropped the enhanced mode.

No released server has, so a stand-in takes the place of Temporal's client.
"""

import asyncio
from types import SimpleNamespace

import pytest


@pytest.mark.parametrize("refuses", [True, False])
def test_the_default_mode_is_asked_next(refuses):
    # These are imported here, so that only one of pytest's workers loads them.
    from temporalio.api.taskqueue.v1 import PollerInfo
    from temporalio.api.workflowservice.v1 import DescribeTaskQueueResponse
    from temporalio.service import RPCError, RPCStatusCode

    from sprint.fleet.service import Fleet

    async def describe(request):
        if request.api_mode and refuses:
            raise RPCError("unknown mode", RPCStatusCode.INVALID_ARGUMENT, b"")
        pollers = [] if request.api_mode else [PollerInfo(identity="one")]
        return DescribeTaskQueueResponse(pollers=pollers)

    client = SimpleNamespace(
        namespace="default",
        get_schedule_handle=str,
        workflow_service=SimpleNamespace(describe_task_queue=describe),
    )
    assert list(asyncio.run(Fleet(client, "sprint", None).workers())) == ["one"]
