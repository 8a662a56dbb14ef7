"""The page from file:// in Firefox, which gives each file a storage of its own."""

import shutil
from collections import Counter

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from browsing import labels, lines_of, numbered_posts, page_of, scan_of, seen
from making import column

pytestmark = pytest.mark.slow

# Answers the next "Save as" dialog as its Cancel button does.
CANCEL_ONE_SAVE = """
  const module = ChromeUtils.importESModule("resource://gre/modules/HelperAppDlg.sys.mjs");
  const dialog = module.nsUnknownContentTypeDialog.prototype;
  const usual = dialog.promptForSaveToFileAsync;
  dialog.promptForSaveToFileAsync = (launcher) => {
    dialog.promptForSaveToFileAsync = usual;
    launcher.saveDestinationAvailable(null);
    Services.prefs.setBoolPref("test.cancelled", true);
  };
"""
WAS_CANCELLED = 'return Services.prefs.getBoolPref("test.cancelled", false)'


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,
        # Automation turns this off, and with it the rules for file:// that users have.
        "security.fileuri.strict_origin_policy": True,
    }
    log = str(tmp_path / "firefox.log")
    browser = Marionette(
        port=0,
        app="fxdesktop",
        bin=program,
        headless=True,
        prefs=settings,
        gecko_log=log,
        app_args=["-remote-allow-system-access"],
    )
    try:
        browser.start_session({"strictFileInteractability": False})
        yield browser
    finally:
        browser.cleanup()


class Reviewer:
    def __init__(self, browser, folder):
        self.browser, self._folder = browser, folder

    def press(self, keys):
        self.browser.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def wait_for(self, selector, text):
        Wait(self.browser, 30).until(lambda _: text in self.find(selector).text, message=text)

    def save(self, name):
        self.press("s")
        path = self._folder / name
        Wait(self.browser, 30).until(lambda _: path.exists() and path.stat().st_size, message=name)
        return lines_of(path)

    def in_firefox_itself(self, script):
        with self.browser.using_context("chrome"):
            return self.browser.execute_script(script, sandbox="system")


def test_marks_are_kept_shared_saved_and_loaded(firefox, long_page, tmp_path):
    reviewer = Reviewer(firefox, tmp_path)
    firefox.navigate(long_page.as_uri())
    reviewer.press("ffffff")
    firefox.refresh()
    reviewer.press("r")
    first = firefox.current_window_handle
    firefox.switch_to_window(firefox.open("tab")["handle"])
    firefox.navigate(long_page.as_uri())
    reviewer.press("kuu")
    firefox.switch_to_window(first)
    reviewer.wait_for("#left", "42 of 50")
    expected = {f"p{n}": "fake" if n < 6 else "unsure" for n in range(8)}
    assert labels(reviewer.save("decisions.jsonl")) == expected

    firefox.navigate(shutil.copy(long_page, tmp_path / "copy.html").as_uri())
    reviewer.wait_for("#left", "50 of 50")
    reviewer.find("#files").send_keys(str(tmp_path / "decisions.jsonl"))
    reviewer.wait_for("#left", "42 of 50")
    assert reviewer.find(".current .place bdi").text == "p8"
    assert labels(reviewer.save("decisions(1).jsonl")) == expected


def test_a_story_is_decided_in_a_small_window_and_outlasts_a_cancelled_save(firefox, model, tmp_path):
    reviewer = Reviewer(firefox, tmp_path)
    stories = ["large"] * 20 + ["second", "third"]
    firefox.set_window_rect(width=700, height=500)
    firefox.navigate(
        page_of(scan_of(numbered_posts(22), tmp_path / "p.parquet", model, story=stories)).as_uri()
    )
    reviewer.find("[name=mark]").send_keys("frnx")
    reviewer.wait_for("#unsaved", "No marks yet")
    reviewer.find("[name=mark]").send_keys(Keys.HOME, Keys.ESCAPE)
    reviewer.press(f"kkwfdnunmarked{Keys.ENTER}")

    reviewer.in_firefox_itself(CANCEL_ONE_SAVE)
    reviewer.press("s")
    Wait(firefox, 30).until(lambda _: reviewer.in_firefox_itself(WAS_CANCELLED))
    assert not list(tmp_path.glob("decisions*"))
    assert "saved" not in reviewer.find("#bar").text.lower().replace("save decisions", "")
    firefox.refresh()
    decisions = reviewer.save("decisions.jsonl")
    assert Counter(column(decisions, "label")) == {"fake": 20, "debunks": 1, None: 1}
    assert 1 <= len(seen(decisions)) <= 5
    assert decisions[-1]["note"] == "unmarked"
