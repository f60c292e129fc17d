"""Drives a headless Chromium, through chromedriver's WebDriver protocol."""

import base64
import http.client
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from resp import PATIENCE
from servers import Servers, wait_until
from web import fetch, program

OPTIONS = [
    "--headless",
    "--no-sandbox",  # It does not work as root, or in most containers.
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # Chromium may not call home.
]


class Browser:
    def __init__(self, port: int, profile: Path) -> None:
        self._port = port
        self._session = ""
        wanted = {
            "goog:chromeOptions": {"args": [*OPTIONS, f"--user-data-dir={profile}"]},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self._session = "/" + self._post("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def open(self, port: int) -> None:
        self._post("/url", url=f"http://127.0.0.1:{port}/")

    def run(self, script: str, *arguments: Any) -> Any:
        return self._post("/execute/sync", script=script, args=arguments)

    def texts(self, selector: str) -> list[str]:
        """Of the elements that can be seen."""
        found = "[...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
        return list(self.run(f"return {found}.map((one) => one.innerText)", selector))

    def wait_for(self, selector: str, text: str) -> None:
        wait_until(lambda: any(text in shown for shown in self.texts(selector)), f"{selector} shows {text!r}")

    def type(self, selector: str, keys: str) -> None:
        [element] = self._post("/element", using="css selector", value=selector).values()
        self._post(f"/element/{element}/value", text=keys)

    def emulate(self, width: int, height: int, scheme: str = "light") -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self._post("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=screen)
        self._post("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params=media)

    def screenshot(self, path: Path) -> None:
        picture = self._post("/goog/cdp/execute", cmd="Page.captureScreenshot", params={})
        path.write_bytes(base64.b64decode(picture["data"]))

    def errors(self) -> list[str]:
        """Those of scripts and of the content security policy. Requests are expected to fail."""
        return [
            line["message"] for line in self._post("/se/log", type="browser") if line["source"] != "network"
        ]

    def _post(self, path: str, **body: Any) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=3 * PATIENCE)
        try:
            connection.request("POST", f"/session{self._session}{path}", json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, value
        return value


@contextmanager
def chromium(servers: Servers) -> Iterator[Browser]:
    [port] = servers.free_ports(1)
    with program(["chromedriver", f"--port={port}"], servers.directory / "chromedriver.log"):
        wait_until(lambda: fetch(port, "/status").status == 200, "chromedriver answers")
        yield Browser(port, servers.directory / "profile")
