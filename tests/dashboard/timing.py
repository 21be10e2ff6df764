"""Times the pages in Chromium, on the cluster that `drover` finds. It is a measurement, and no test."""

import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from browser import Browser, chromium

ROW = "document.querySelector('.queue a.job')?.innerText"
WATCHING_SECONDS = 30


def controller_seconds() -> float:
    pid = (Path(os.environ["DROVER_DIR"]) / "run/controller.pid").read_text().strip()
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(what: str) -> None:
    used = controller_seconds()
    time.sleep(WATCHING_SECONDS)
    print(f"controller, {what}: {(controller_seconds() - used) / WATCHING_SECONDS:.1%} of a core")


def timed(page: Browser, what: str, deed: Callable[[], object], done: str) -> None:
    began, used = time.monotonic(), controller_seconds()
    deed()
    page.value(f"new Promise((go) => {{ const look = () => ({done}) ? go() : setTimeout(look, 5); look(); }})")
    print(f"{what}: {time.monotonic() - began:.2f} s, with {controller_seconds() - used:.2f} s of the controller's CPU")


def measure(page: Browser) -> None:
    link = subprocess.check_output(["drover", "dashboard"], text=True).strip()
    page.resize(1360, 850)
    page.open(link.split("#")[0])
    page.see(".door")
    watch("no page open")
    timed(page, "map and first jobs", lambda: page.open(link), f"{ROW} && document.querySelector('.legend b')")
    timed(page, "the whole queue, after that", lambda: None, "document.querySelector('.pager')")
    print(page.value("[...document.querySelectorAll('.stat, .legend')].map((it) => it.textContent).join('; ')"))
    first = page.value(ROW)
    timed(page, "next page", lambda: page.click(".pager button", "Next"), f"{ROW} != '{first}'")
    page.press("/")
    timed(page, "search", lambda: page.send("Input.insertText", text="no-such"), f"!{ROW}")
    page.open(link.split("#")[0] + "#/")
    watch("overview open")
    for name, sign in (f"job?id={first}", ".events li"), ("timeline", ".lane"), ("usage?range=hour", ".frame svg"):
        timed(page, name, partial(page.value, f"location.hash = '#/{name}'"), f"document.querySelector('{sign}')")


with chromium() as browser:
    measure(browser)
