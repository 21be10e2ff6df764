"""Drives a headless Chromium through its DevTools pipe, with real key presses and clicks."""

import base64
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-gpu", "--disable-dev-shm-usage",
    "--disable-quic", "--disable-component-update", "--disable-sync",
    # Its sandbox refuses to run as root.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
    # It can reach nothing but loopback.
    "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, orders: IO[bytes], answers: IO[bytes]) -> None:
        self.orders, self.answers, self.unread, self.serial = orders, answers, b"", 0
        self.session: dict[str, str] = {}
        self.requests: list[str] = []
        self.errors: list[str] = []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = {"sessionId": self.send("Target.attachToTarget", flatten=True, **target)["sessionId"]}
        for domain in "Runtime", "Network", "Log":
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def send(self, method: str, **params: object) -> Any:
        self.serial += 1
        order = {"id": self.serial, "method": method, "params": params, **self.session}
        self.orders.write(json.dumps(order).encode() + b"\0")
        self.orders.flush()
        while (message := self.receive()).get("id") != self.serial:
            self.note(message.get("method"), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            if not (more := os.read(self.answers.fileno(), 1 << 20)):
                raise RuntimeError("Chromium has gone")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def note(self, event: str | None, params: Any) -> None:
        if event == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append(params["exceptionDetails"]["exception"]["description"])
        elif event == "Log.entryAdded" and params["entry"]["source"] == "security":
            self.errors.append(params["entry"]["text"])

    def value(self, script: str) -> Any:
        result = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return result["result"].get("value")

    def until(self, script: str) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := self.value(script)):
            if time.monotonic() > deadline:
                raise AssertionError(f"never true: {script}\n{self.errors}\n{self.value('document.body.innerText')}")
            time.sleep(0.1)
        return value

    def see(self, selector: str, text: str = "") -> None:
        self.until(f"!!{self.find(selector, text)}")

    def find(self, selector: str, text: str) -> str:
        test = f"it.checkVisibility() && it.innerText.includes({json.dumps(text)})"
        return f"[...document.querySelectorAll({json.dumps(selector)})].find((it) => {test})"

    def click(self, selector: str, text: str = "", down: int = 5) -> None:
        corner = "it && (it.scrollIntoView({block: 'center'}), it = it.getBoundingClientRect(), [it.x + 5, it.y])"
        x, y = self.until(f"((it) => {corner})({self.find(selector, text)})")
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y + down, button="left", clickCount=1)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=text,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key)

    def open(self, url: str) -> None:
        self.send("Page.navigate", url=url)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=width < 600)

    def prefer(self, scheme: str) -> None:
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))


@contextmanager
def chromium() -> Iterator[Browser]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # It reads orders from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS]
        process = subprocess.Popen([*command, f"--user-data-dir={home}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   env={**os.environ, "HOME": home, "TMPDIR": home})
        assert process.stdin and process.stdout
        try:
            yield Browser(process.stdin, process.stdout)
        finally:
            process.terminate()
            process.wait()
