"""Uses every page as a person would, on the cluster that browser.t has prepared.

If SCREENSHOTS names a folder, a picture of each page is left there.
"""

import os
import subprocess
from pathlib import Path

from browser import Browser, chromium

HOSTILE = "<img src=x onerror=alert(1)>"
ROWS = "document.querySelectorAll('.queue tbody tr').length"


def run(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()


def a_link_signs_in_and_leaves_no_code_in_the_address(page: Browser) -> None:
    page.open(run("drover dashboard"))
    page.see("#user", run("id -un"))
    assert page.value("location.hash") == "#/"


def findings_and_the_map_follow_the_nodes(page: Browser) -> None:
    page.see(".stat", "2 of 32")
    run("scontrol update NodeName=n2 State=DRAIN Reason='<b>fan</b>'")
    page.see(".finding", "<b>fan</b>")
    page.see(".finding code", "scontrol update")
    page.see(".legend span", "Drained 1")
    page.value("document.querySelector('canvas').focus()")
    page.press("ArrowRight")
    page.see(".tip", "<b>fan</b>")
    page.click("button", "Release")
    page.see(".legend span", run("drover --version").split()[-1] + " 4")


def the_first_jobs_show_before_the_whole_queue_has_come(page: Browser) -> None:
    page.send("Network.setBlockedURLs", urls=["*/api/queue*"])
    page.send("Page.reload")
    page.see(".queue", "Reading the whole queue")
    page.see(".queue tr", "Next in line")
    page.see(".stat", "27 waiting")
    page.send("Network.setBlockedURLs", urls=[])
    page.see(".pager", "Page 1 of 2")


def the_queue_is_paged_searched_and_live(page: Browser) -> None:
    page.see(".queue tr", "Next in line")
    page.click(".pager button", "Next")
    page.see(".pager", "Page 2 of 2")
    page.click("button", "Mine")
    page.see(".pager", "Page 1 of 2")
    assert page.value("document.querySelector('input').value") == "user:" + run("id -un")
    page.click("button", "Mine")
    page.press("/", *"ONERROR")
    page.until(f"{ROWS} == 1")
    page.see(".queue td.name", HOSTILE)
    run("sbatch -J onerror-too --dependency=afterok:1 --wrap true")
    page.see(".queue tr", "Depends on another job")
    assert page.value("document.activeElement.type") == "search"


def a_job_is_opened_held_and_cancelled_by_keyboard(page: Browser) -> None:
    page.value("document.activeElement.select()")
    page.press(*"<img")
    page.until(f"{ROWS} == 1")
    page.press("ArrowDown", "Enter")
    page.see("h1", HOSTILE)
    page.press("Tab", "Enter")
    page.see(".summary", "is held")
    assert run("squeue -h -j 3 -o %r").startswith("JobHeld")
    page.press("Tab", "Enter", "Tab", "Enter")
    page.see("h1 + .badge", "Cancelled")
    page.see(".events", "ancelled")
    assert run("sacct -nXP -j 3 -o state").startswith("CANCELLED")
    assert page.value("document.querySelectorAll('main img').length") == 0


def a_running_job_shows_its_use_its_steps_and_its_output_as_it_grows(page: Browser) -> None:
    page.press("/")
    page.see(".queue")
    page.press("1", "Enter")
    page.see(".output", "<script>first</script>")
    page.see("td", "1.0")
    page.see(".plots .legend", "Asked for 2")
    page.see(".plots .legend", "Asked for 300 MiB")
    edges = "[...document.querySelector('.plot').querySelectorAll('.tick')].map((it) => it.getBoundingClientRect())"
    page.until(f"{edges}.every((it, at, all) => !at || all[at - 1].right < it.left)")
    Path("more").touch()
    page.see(".output", "<script>first</script>\n100% é\n")


def a_click_on_a_node_lists_its_jobs_and_one_on_a_row_opens_it(page: Browser) -> None:
    page.press("1")
    page.see(".legend span", "In use 1")
    page.click("canvas", down=30)
    page.until(f"{ROWS} == 1 && document.querySelector('input').value == 'node:n1'")
    page.click(".queue td.user")
    page.see(".summary", "Job 1 has been running")


def the_timeline_has_the_planned_start(page: Browser) -> None:
    page.press("2")
    page.see(".lane", "left")
    page.see(".lane", "starts in")
    ends, starts = (f"document.querySelector('.bar.{kind}').getBoundingClientRect()" for kind in ("ahead", "planned"))
    assert abs(page.value(f"{ends}.right - {starts}.left")) < 2


def usage_is_by_account(page: Browser) -> None:
    page.press("3")
    page.click("button", "Hour")
    page.see("tr", "physics")
    page.see(".stat", "Jobs started\n1")
    page.value("document.querySelector('.plot').focus()")
    page.see(".tip", "physics")
    page.until("[...document.querySelectorAll('tbody td')].at(-2).innerText == '100%'")


def every_page_fits_a_phone_and_has_a_dark_mode(page: Browser) -> None:
    paper = "getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0]"
    for name, sign in ("", ".queue tr"), ("timeline", ".lane"), ("usage", ".plot"), ("job?id=1", ".output"):
        page.value(f"location.hash = '#/{name}'")
        page.see(sign)
        for width, scheme in (390, "dark"), (1360, "light"):
            page.resize(width, 850)
            page.prefer(scheme)
            page.until(f"document.documentElement.scrollWidth <= {width}")
            page.until(f"({paper} < 128) == {int(scheme == 'dark')}")
            if folder := os.environ.get("SCREENSHOTS"):
                page.photograph(Path(folder) / f"{name.split('?')[0] or 'overview'}-{scheme}.png")
    page.click("#theme")
    page.until(f"{paper} < 128")


def nothing_comes_from_elsewhere_and_no_script_fails(page: Browser) -> None:
    origin = page.value("location.origin")
    assert [url for url in page.requests if not url.startswith(f"{origin}/")] == []
    assert page.errors == [], page.errors


def signing_out_closes_the_page(page: Browser) -> None:
    page.click("#sign-out")
    page.see(".door", "signed out")
    page.send("Page.reload")
    page.see(".door", "not signed in")


with chromium() as browser:
    browser.resize(1360, 850)
    browser.prefer("light")
    for check in (
        a_link_signs_in_and_leaves_no_code_in_the_address,
        findings_and_the_map_follow_the_nodes,
        the_first_jobs_show_before_the_whole_queue_has_come,
        the_queue_is_paged_searched_and_live,
        a_job_is_opened_held_and_cancelled_by_keyboard,
        a_running_job_shows_its_use_its_steps_and_its_output_as_it_grows,
        a_click_on_a_node_lists_its_jobs_and_one_on_a_row_opens_it,
        the_timeline_has_the_planned_start,
        usage_is_by_account,
        every_page_fits_a_phone_and_has_a_dark_mode,
        nothing_comes_from_elsewhere_and_no_script_fails,
        signing_out_closes_the_page,
    ):
        check(browser)
        print(check.__name__.replace("_", " "))
