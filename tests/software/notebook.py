# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts Jupyter Server, and runs a cell through it as a browser would."""

import asyncio
import json
import subprocess

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

KERNELS = "127.0.0.1:8899/api/kernels"


async def start_kernel(server):
    while server.poll() is None:
        try:
            answer = await AsyncHTTPClient().fetch(
                f"http://{KERNELS}?token=test", method="POST", body="{}", request_timeout=600
            )
            return json.loads(answer.body)["id"]
        except ConnectionError:
            await asyncio.sleep(2)
    raise SystemExit("the server has ended")


async def run_cell(server):
    url = f"ws://{KERNELS}/{await start_kernel(server)}/channels?token=test"
    channels = await websocket_connect(HTTPRequest(url, request_timeout=600, connect_timeout=600))
    header = {"msg_id": "1", "msg_type": "execute_request", "session": "1", "version": "5.3"}
    content = {"code": "6 * 7", "silent": False}
    request = {"header": header, "parent_header": {}, "metadata": {}, "content": content, "channel": "shell"}
    await channels.write_message(json.dumps(request))
    while (message := json.loads(await channels.read_message()))["msg_type"] != "execute_result":
        continue
    print("the cell gave", message["content"]["data"]["text/plain"])


options = ["--ip=0.0.0.0", "--port=8899", "--IdentityProvider.token=test"]
with subprocess.Popen(["jupyter-server", *options, "--MappingKernelManager.kernel_info_timeout=600"]) as server:
    try:
        asyncio.run(run_cell(server))
    finally:
        server.terminate()
