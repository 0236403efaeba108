"""A real `spine-tui serve` on a free loopback port."""

import os
import subprocess
import time
from contextlib import contextmanager

import httpx

from tests.cli.driver import PROGRAM
from tests.projects import UNITTEST
from tests.scripted import PATIENCE

TOKEN, NARROW, SECRET = "wide-t0ken-for-tests", "narrow-t0ken-for-tests", "hook-s3cret-for-tests"


class Api(httpx.Client):
    def __init__(self, url, process):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        super().__init__(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE)
        self.url, self.process = url, process
        self.feed = f"{url.replace('http', 'ws')}/ws?token={TOKEN}"

    def send_json(self, path, **body):
        return self.post(path, json=body)

    def start(self, instruction, **more):
        return self.send_json("/run", instruction=instruction, **more).json()["runId"]

    def reaches(self, run_id, *statuses, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while (run := self.get(f"/runs/{run_id}").json())["status"] not in statuses:
            assert time.monotonic() < deadline, run
            time.sleep(0.05)
        return run


@contextmanager
def serving(*options, folder=None, environment=()):
    keys = {"SPINE_API_KEY": TOKEN, "SPINE_INVOKE_KEY": NARROW, "SPINE_WEBHOOK_SECRET": SECRET}
    command = [PROGRAM, "serve", "--port", "0", "--check", UNITTEST, *options]
    variables = os.environ | keys | dict(environment)
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            with Api(process.stdout.readline().split()[-1], process) as api:
                yield api
        finally:
            process.terminate()
            process.communicate(timeout=PATIENCE)


def refusal(response):
    return response.status_code, response.json()["code"]
