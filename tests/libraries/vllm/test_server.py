"""`vllm serve`, which runs its engine in another process."""

import contextlib
import http.client
import json
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from support import serving

pytestmark = pytest.mark.libraries


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def ask(port, path, body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as server:
        data, headers = body and json.dumps(body), {"Content-Type": "application/json"}
        server.request("POST" if body else "GET", path, data, headers)
        response = server.getresponse()
        text = response.read()
    assert response.status == 200, text
    return json.loads(text)


def wait_until_serving(process, port):
    for _ in range(serving.TIMEOUT):
        assert process.poll() is None
        with contextlib.suppress(ConnectionError):
            return ask(port, "/v1/models")
        time.sleep(1)
    pytest.fail("the server did not start")


def test_a_completion(tmp_path):
    model, port = serving.model_folder("distilgpt2", tmp_path), free_port()
    command = [Path(sys.executable).with_name("vllm"), "serve", model]
    for name, value in {**serving.OPTIONS, "host": "127.0.0.1", "port": port}.items():
        command += [f"--{name}", value if isinstance(value, str) else json.dumps(value)]
    prompt = "The capital of France is"
    request = {"prompt": prompt, "max_tokens": 8, "temperature": 0, "return_token_ids": True}
    with serving.launched(*command, folder=tmp_path) as process:
        wait_until_serving(process, port)
        (choice,) = ask(port, "/v1/completions", request)["choices"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 0
    assert serving.encode(model, choice["text"]) == choice["token_ids"]
    assert len(choice["token_ids"]) == 8
    serving.assert_greedy(model, serving.encode(model, prompt), choice["token_ids"])
    assert serving.findings_in(tmp_path) == set()
